"""Studies with made-up runs, which go through the real tables and claims, so that the right answers are known."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from neural_td.analysis.claims import judged
from neural_td.analysis.evidence import Evidence
from neural_td.analysis.results import Results
from neural_td.analysis.runs import Finished, runs_table
from neural_td.analysis.summaries import final_summary
from neural_td.config import parse_config
from neural_td.core import projections
from neural_td.core.metrics import METRICS
from neural_td.experiments import catalog, parts
from neural_td.pipeline.artifacts import Design
from neural_td.study.cells import Cell
from neural_td.study.results import Result

DESIGNS = {name: Design(**each.design) for name, each in catalog.EXPERIMENTS.items()}
# Over any even number of seeds this has a mean of 0, so a planted effect comes back exactly.
WOBBLE = np.resize([1.0, -1.0], 1000)


def study_of(**settings):
    return parse_config({"study": "planted", "tasks": ["cartpole", "acrobot"], "log_every": 5000} | settings)


def result(setting, final, constant=1.0, capped=False):
    """`final(metric)` is the last value of each seed, or of all. Every curve starts at 1."""
    curves = {name: np.ones((setting.replicates.seeds, setting.objective.checkpoint_count)) for name in METRICS}
    for name, curve in curves.items():
        curve[:, -1] = final(name)
    ones, policies = (
        np.ones(setting.replicates.seeds),
        setting.replicates.first_policy + np.arange(setting.replicates.seeds) % setting.replicates.policies,
    )
    constants = dict.fromkeys(METRICS, constant * ones)
    return Result(curves, ones, np.zeros((setting.replicates.seeds, 50)), constants, policies, capped, "numba", "cpu")


def finished(study, experiments, final, capped=lambda setting: False, constant=9.0):
    for cell in (cell for name in experiments for cell in catalog.EXPERIMENTS[name].cells(study)):
        yield Finished(cell, result(cell.setting, partial(final, cell), constant, capped(cell.setting)))


def searched(study, runner_of, change=lambda arm, setting: setting, experiments=("long",)):
    """Some real searches, on the runner that `runner_of(search)` gives. `change` alters what is really run."""

    class Changed:
        def __init__(self, runner):
            self.runner = runner

        def run_as(self, variant, arm, setting):
            if (key := (variant, arm, setting, each.job)) not in found:
                real = change(arm, setting)
                found[key] = Finished(
                    Cell(each.experiment, variant, each.source, arm, setting, each.job), self.runner.run([real])[real]
                )
            return found[key].result

    found = {}
    for name, module in parts.modules(experiments, "search").items():
        for each in catalog.EXPERIMENTS[name].searches(study):
            module.search(Changed(runner_of(each)), each.settings, DESIGNS[name])
    return list(found.values())


def total_radius(setting):
    """How far a setting's projection lets the weights go."""
    ball = setting.algorithm.ball
    return np.inf if ball is None else projections.total_radius(ball, setting.network.width, setting.network.depth)


class Planted(Results):
    """The tables of some experiments, from made-up runs on tasks, or made-up rows on chains."""

    def __init__(self, study, experiments, runs=(), rows=None, folder=None):
        self.study, self._experiments, runs = study, experiments, list(runs)
        self.designs = {name: DESIGNS[name] for name in experiments}
        table = runs_table(runs, study) if runs else None
        self._tables = {"runs.parquet": table} if runs else {}
        if runs and "long" not in experiments:  # a search's runs are not in that table
            self._tables["final_summary.parquet"] = final_summary(runs)

        class Given(Evidence):
            def on_chains(self, experiment):
                return pd.DataFrame(rows)

        for name, module in parts.modules(experiments, "tables").items():
            for file, made in module.tables(Given(study, folder, DESIGNS[name], runs, table)).items():
                self._tables[file] = pd.concat([self._tables.get(file), made], ignore_index=True)

    def has_table(self, name):
        return name in self._tables

    def claim(self, key):
        modules = parts.modules(self._experiments, "claims")
        (found,) = (claim for name in modules for k, claim in modules[name].CLAIMS.items() if k == key)
        return pd.Series(judged(found, self))


def on_tasks(experiments, final, study=None, **options):
    study = study or study_of()
    return Planted(study, experiments, finished(study, experiments, final, **options))


def on_chains(experiment, rows):
    return Planted(study_of(), [experiment], rows=rows)


def claim_ids(experiments):
    return {key for each in parts.modules(experiments, "claims").values() for key in each.CLAIMS}


def assert_measured(key, plant, effect, estimate, opposite):
    found = plant(effect).claim(key)
    assert found["verdict"] == "supported"
    assert found["estimate"] == (pytest.approx(estimate, rel=1e-6, abs=0) if np.isscalar(estimate) else estimate)
    assert plant(opposite).claim(key)["verdict"] == "contradicted"
