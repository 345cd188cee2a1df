"""Keep a TD job's runs, so that more seeds or one more swept value run only what is new.

Snakemake deletes a job's output before it runs the job again, so a copy lies beside it under a hidden name.
"""

import shutil
from pathlib import Path

from neural_td.core.settings import Setting
from neural_td.errors import StudyError
from neural_td.files import writing
from neural_td.inputs import changed_inputs
from neural_td.pipeline.artifacts import load_arrays
from neural_td.pipeline.store import force_mark
from neural_td.study.results import Result, load_results
from neural_td.watching import watching


def _copy_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.kept")


def keep(out: Path) -> None:
    """Copy a job's finished output to its hidden name."""
    with writing(_copy_of(out)) as temporary:
        shutil.copyfile(out, temporary)
    force_mark(out).unlink(missing_ok=True)


def kept(out: Path, made_from: str) -> dict[Setting, Result]:
    """The runs that a job made last time.

    There are none if the job is forced, or if its code and data (`made_from`) or a file that it read have changed.
    """
    try:
        header = load_arrays(_copy_of(out))[0]
    except (FileNotFoundError, StudyError):
        return {}
    if force_mark(out).exists() or header.get("made_from") != made_from or changed_inputs(header["inputs"], Path.cwd()):
        return {}
    with watching() as watch:
        for name in header["inputs"]:
            watch.add(name)
    return load_results(_copy_of(out))[0]
