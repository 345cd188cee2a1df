"""The entry point of the scripts that Snakemake's rules run."""

import errno
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neural_td.errors import StudyError
from neural_td.pipeline.records import record_path, write_records


def run_stage(main: Callable[..., dict[str, Any] | None]) -> None:
    """Call `main` with the entries of the JSON objects that the rule passed, and record what it wrote.

    `main` may return facts to add to the records.
    """
    arguments = {key: value for text in sys.argv[1:] for key, value in json.loads(text).items()}
    folder, outputs = arguments.pop("record")
    for output in outputs:
        record_path(Path(folder), Path(output).relative_to(folder).as_posix()).unlink(missing_ok=True)
    try:
        seen = {"inputs": arguments["inputs"]["digest"]} if arguments.get("inputs") else {}
        write_records(Path(folder), map(Path, outputs), (main(**arguments) or {}) | seen)
    except StudyError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: the disk is full. Free some space and run the same command again: finished jobs are kept.")
