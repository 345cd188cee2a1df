"""Keep a TD job's runs, so that more seeds or one more swept value run only what is new.

Snakemake deletes a job's output before it runs the job again, so a copy lies beside it under a hidden name.
"""

import shutil
from pathlib import Path

from neural_td.core.settings import Setting
from neural_td.errors import StudyError
from neural_td.files import writing
from neural_td.pipeline.artifacts import load_arrays
from neural_td.pipeline.store import force_mark
from neural_td.study.results import Result, load_results


def _copy_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.kept")


def keep(out: Path) -> None:
    """Copy a job's finished output to its hidden name."""
    with writing(_copy_of(out)) as temporary:
        shutil.copyfile(out, temporary)
    force_mark(out).unlink(missing_ok=True)


def kept(out: Path, made_from: str) -> dict[Setting, Result]:
    """The runs that a job made last time: none if it is forced, or if `made_from` (its code and data) has changed."""
    try:
        if not force_mark(out).exists() and load_arrays(_copy_of(out))[0].get("made_from") == made_from:
            return load_results(_copy_of(out))[0]
    except (FileNotFoundError, StudyError):
        pass
    return {}
