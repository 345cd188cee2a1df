"""Run one job of a study, and record its outputs with the code and the user's files that made them."""

import errno
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neural_td.digests import digest_of
from neural_td.engines.gpu_slots import confined_to
from neural_td.errors import StudyError
from neural_td.pipeline import own_code
from neural_td.pipeline.records import record_path, write_records
from neural_td.watching import changed_during_the_run, watching

Main = Callable[..., dict[str, Any] | None]


def _check_users_files(files: list[Path], digest: str) -> None:
    """Fail unless the user's files have the digest under which the job was planned."""
    for path in files:
        if not path.exists():
            raise StudyError(f"{path} was removed during the run.")
    if files and digest_of(files) != digest:
        raise changed_during_the_run(max(files, key=lambda path: path.stat().st_ctime_ns))


@contextmanager
def _removed_on_failure(outputs: Sequence[Path]) -> Iterator[None]:
    """Leave no output without a record, which the next run would take for a file of the user's."""
    try:
        yield
    except BaseException:
        for output in outputs:
            output.unlink(missing_ok=True)
        raise


def run_recorded(
    main: Main,
    folder: Path,
    outputs: Sequence[Path],
    /,
    inputs: dict[str, Any] | None = None,
    planned_code: dict[str, Any] | None = None,
    **arguments: Any,
) -> None:
    """Call `main` with the `arguments`, and write a record for each of its outputs in the study's `folder`.

    The job fails if its code or one of the user's files is edited before it ends.

    Args:
        main: The job. It may return facts to add to the records.
        folder: The study's folder.
        outputs: The files that the job writes.
        inputs: The user's files that the config leads to, as `digests.guarded` gave them when the job was planned.
        planned_code: The job's part of neural-td, as `own_code.planned` gave it.
        **arguments: The keywords of `main`.
    """
    for output in outputs:
        record_path(folder, output.relative_to(folder).as_posix()).unlink(missing_ok=True)
    facts: dict[str, Any] = {}
    with _removed_on_failure(outputs), watching() as watch:
        watch.study_folder = folder.absolute()
        if inputs:
            files = list(map(Path, inputs["files"]))
            watch.add_files(files)
            _check_users_files(files, inputs["digest"])
        if planned_code:
            watch.our_code = own_code.paths(planned_code["code"])
            own_code.check_as_planned(planned_code, watch.our_files)
            facts["code"] = planned_code["code"]
        facts |= main(**arguments) or {}
        facts["inputs"] = watch.inputs()
        write_records(folder, outputs, facts)


def run_stage(main: Main) -> None:
    """Run a script's `main` as a job, with the entries of the JSON objects that Snakemake's rule passed."""
    arguments = {key: value for text in sys.argv[1:] for key, value in json.loads(text).items()}
    folder, outputs = arguments.pop("record")
    try:
        with confined_to(arguments.get("device", "cpu")):
            run_recorded(main, Path(folder), list(map(Path, outputs)), **arguments)
    except StudyError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: the disk is full. Free some space and run the same command again: finished jobs are kept.")
