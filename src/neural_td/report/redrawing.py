"""Draw a finished study's figures and report again from its tables, with no training."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from neural_td.analysis.drawing import draw_all
from neural_td.analysis.results import (
    ALL_TASKS,
    POOL_NAMES,
    Results,
    arm_name,
    is_study,
    stored_config,
    task_name,
    where,
)
from neural_td.analysis.truth import sentences
from neural_td.analysis.verification import faults
from neural_td.analysis.wording import listed
from neural_td.config import StudyConfig, parse_config
from neural_td.config.fields import nearest
from neural_td.errors import StudyError
from neural_td.experiments import parts
from neural_td.experiments.race.latex import ranking_latex
from neural_td.files import HOME, read_json, write_text, writing
from neural_td.pipeline.ownership import WrittenFiles, sole_writer
from neural_td.pipeline.records import PROVENANCE
from neural_td.report.rendering import render

_CHOSEN = "race_chosen.tex"
_MOST_NAMED = 5


def _remove_another_studys(out: Path, source: Path, written: WrittenFiles) -> None:
    """Remove the tables, figures and report that an earlier redrawing of another study left in `out`, unless edited."""
    if written.is_ours(PROVENANCE) and (earlier := read_json(out / PROVENANCE)) != read_json(source / PROVENANCE):
        for name in map(Path, [*earlier["artifacts"], PROVENANCE, _CHOSEN]):
            for path in out.glob(f"figures/{name.stem}.*") if name.parent.name == "figures" else [out / name]:
                if written.is_ours(path.relative_to(out).as_posix()):
                    path.unlink()


def _check_folder(out: Path, names: list[str], written: WrittenFiles) -> None:
    """Refuse a study's own folder, and one in which a file of the user's has one of these names."""
    if is_study(out) and ((out / "records").is_dir() or not written.is_ours(PROVENANCE)):
        raise StudyError(f"{out} holds a study, which redrawing would overwrite. Remove it, or choose another --out.")
    if taken := written.users_among(names):
        shown = taken if len(taken) <= _MOST_NAMED else [*taken[:_MOST_NAMED], f"{len(taken) - _MOST_NAMED} more"]
        raise StudyError(
            f"redrawing would overwrite files in {out} that it did not write, or that were edited since: "
            f"{listed(shown)}. Move them, or choose another --out."
        )


def _by_key(style: dict[str, Any], study: StudyConfig) -> dict[str, Any]:
    """Let arms and tasks be chosen by the names that figures show, as well as by the config's."""
    keys = {
        "arms": {arm_name(arm): arm for arm in study.all_arms} | {arm: arm for arm in study.all_arms},
        "tasks": {task_name(study, task): task for task in study.all_tasks} | {task: task for task in study.all_tasks},
    }
    return style | {key: [known.get(name, name) for name in style[key]] for key, known in keys.items() if key in style}


def _write_chosen(results: Results, out: Path) -> None:
    """Write the race's ranking of the chosen arms as a LaTeX table, on each chosen task."""
    study, ranking = results.study, results.table("race_ranking.csv")
    ranking, tables = where(ranking, arm=study.figures.arms or list(study.all_arms)), []
    for number, task in enumerate(results.chosen_tasks(set(ranking["task"])) or [ALL_TASKS]):
        runs = where(results.runs, experiment="race")
        truth = sentences(runs if task in POOL_NAMES else where(runs, task=task), results.name)
        tables.append(ranking_latex(where(ranking, task=task), study, truth, f"race-chosen{number or ''}"))
    write_text(out / _CHOSEN, "".join(tables))


def _copied_files(source: Path) -> list[str]:
    """The files of a study that a redrawn report needs beside it."""
    tables = [name for name in read_json(source / PROVENANCE)["artifacts"] if name.startswith("tables/")]
    return [*(name for name in tables if (source / name).exists()), "config.json", PROVENANCE]


def redraw(source: Path, out: Path, names: list[str], style: dict[str, Any]) -> list[Path]:
    """Draw into `out` the figures that are named, or else all of them and the report. Return what to look at."""
    if broken := [line for line in faults(source) if line.startswith(("tables/", "config.json"))]:
        raise StudyError(f"{source}: {broken[0]}. Running its study again mends it, and keeps a copy.")
    stored = stored_config(source).model_dump()
    study = parse_config(stored | {"figures": stored["figures"] | _by_key(style, stored_config(source))})
    results = Results(source, study)
    known = parts.drawings(results.designs)
    for name in set(names) - set(known):
        raise StudyError(f"there is no figure {name!r}; {nearest(name, known)}")
    has_race = results.has_table("race_winners.csv")
    ranked = set(results.table("race_ranking.csv")["task"]) if has_race else set()
    for kind in (x for x in study.figures.tasks if x not in study.all_tasks and f"({x})" not in {ALL_TASKS, *ranked}):
        raise StudyError(f"there is no mean over {kind} tasks, which takes a race with tasks of both kinds.")
    figures = [f"figures/{name}.{kind}" for name in names or known for kind in study.figures.written]
    chosen = [_CHOSEN] if has_race and (study.figures.arms or study.figures.tasks) else []
    copied, report = ([], []) if names else (_copied_files(source), ["report.html", "report.ipynb"])
    outputs = [*figures, *chosen, *copied, *report]
    with sole_writer(out):
        written = WrittenFiles(out)
        _check_folder(out, outputs, written)
        _remove_another_studys(out, source, written)
        try:
            with ProcessPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
                drawings = ({name: known[name]} for name in names or known)
                list(pool.map(partial(draw_all, results=results, folder=out / "figures"), drawings))
            if chosen:
                _write_chosen(results, out)
            for name in copied:
                with writing(out / name) as temporary:
                    shutil.copyfile(source / name, temporary)
            if report:
                render(HOME / "report", out)
        finally:
            written.add(outputs)
    return [out / name for name in [*(figures if names else ["figures", "report.html"]), *chosen]]
