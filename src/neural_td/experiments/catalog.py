"""The list of experiments, and the cells and files that they give a study."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from neural_td.config import StudyConfig
from neural_td.experiments.race import STAR
from neural_td.study.cells import Cell, Search
from neural_td.study.checks import arms_to_give_paths
from neural_td.study.experiment import Experiment
from neural_td.study.plan import Plan
from neural_td.study.sharing import shared_out

# In the order of the report.
NAMES = (
    "main",
    "sweep",
    "race",
    "classics",
    "metrics",
    "trials",
    "long",
    "scales",
    "capacity",
    "limit",
    "radius_sweep",
    "baselines",
    "step_grid",
    "sensitivity",
    "agreement",
    "pictures",
    "identities",
    "rate",
    "noise",
    "mixing",
    "approximation",
    "floor",
    "width",
    "single_layer",
    "conjecture",
    "stability",
)
EXPERIMENTS: dict[str, Experiment] = {name: import_module(f"{__package__}.{name}").EXPERIMENT for name in NAMES}
# These tables hold the runs of every experiment.
SHARED_TABLES = ("runs.parquet", "curves.parquet", "final_summary.parquet", "policies.csv")
CLAIM_TABLES = ("claims.csv", "claims.tex", "comparison.tex")
REPORT_FILES = ("report.html", "report.ipynb", "answer.txt", "provenance.json")


def names_of(study: StudyConfig, *chapters: str) -> list[str]:
    """The names of the study's experiments in these chapters, in the order of the report."""
    return [name for name, each in EXPERIMENTS.items() if each.chapter_in(study) in chapters and each.is_on(study)]


def designs(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """These experiments' fixed choices, by name."""
    return {name: EXPERIMENTS[name].design for name in names}


def figures_of(study: StudyConfig, *chapters: str) -> list[str]:
    return [figure for name in names_of(study, *chapters) for figure in EXPERIMENTS[name].figures]


def figure_files(study: StudyConfig, *chapters: str) -> list[str]:
    """The paths of these chapters' figures in each format, relative to the study's folder."""
    return [f"figures/{name}.{kind}" for name in figures_of(study, *chapters) for kind in study.figures.written]


def tables_of(study: StudyConfig, *chapters: str) -> list[str]:
    """The file names of these chapters' tables, each once."""
    shared = SHARED_TABLES if {"main", "sweep", "race"} & set(chapters) else ()
    own = [table for name in names_of(study, *chapters) for table in EXPERIMENTS[name].tables]
    return list(dict.fromkeys([*shared, *own]))


def cells_of(study: StudyConfig, *chapters: str) -> list[Cell]:
    return [cell for name in names_of(study, *chapters) for cell in shared_out(list(EXPERIMENTS[name].cells(study)))]


def searches_of(study: StudyConfig, *chapters: str) -> list[Search]:
    return [search for name in names_of(study, *chapters) for search in EXPERIMENTS[name].searches(study)]


def plan_of(study: StudyConfig, stored_features: Mapping[str, int] | None = None) -> Plan:
    """Plan the jobs of every chapter that the study switches on."""
    return Plan(study, cells_of(study, *study.chapters), searches_of(study, *study.chapters), stored_features)


def plan_with_paths(
    study: StudyConfig, classes: Mapping[str, Any] = {}, stored_features: Mapping[str, int] | None = None
) -> Plan:
    """Plan a study that is about to run. An arm with traces gets `sampling: markov`, which the study then records."""
    plan = plan_of(study, stored_features)
    if not (names := arms_to_give_paths(plan, classes)):
        return plan
    arms = {name: study.own_arms[name].model_copy(update={"sampling": "markov"}) for name in names}
    return plan_of(study.model_copy(update={"arms": study.arms | arms}), stored_features)


def job_outputs(plan: Plan) -> list[str]:
    """The files of the jobs on the tasks, relative to the study's folder."""
    return [
        *(f"policies/{name}.json" for name in plan.policies),
        *(f"trajectories/{name}.json" for name in plan.trajectories),
        *(f"td/{job}.npz" for job in plan.jobs),
        *([STAR] if plan.study.race.enabled else []),
    ]


def theory_outputs(plan: Plan) -> list[str]:
    """The files of the jobs on finite chains."""
    return [f"theory/seed{seed}.json" for seed in plan.theory_seeds]


def artifacts(plan: Plan) -> list[str]:
    """The files that the report depends on."""
    chapters = plan.study.chapters
    tables = [f"tables/{name}" for name in (*tables_of(plan.study, *chapters), *CLAIM_TABLES)]
    return ["config.json", *job_outputs(plan), *theory_outputs(plan), *tables, *figure_files(plan.study, *chapters)]


def config_arguments(plan: Plan) -> dict[str, Any]:
    """What `config.json` records of a study, and the tables and figures that its folder should hold."""
    declared = {name: EXPERIMENTS[name] for name in names_of(plan.study, *plan.study.chapters)}
    experiments = {
        name: {"chapter": each.chapter_in(plan.study), "design": each.design} for name, each in declared.items()
    }
    expected = [name for name in artifacts(plan) if name.startswith(("tables/", "figures/"))]
    return {"config": plan.study.model_dump(), "experiments": experiments, "expected": expected}
