"""What the scripts behind the rules share."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neural_td.errors import StudyError
from neural_td.records import write_records


def run_stage(main: Callable[..., dict[str, Any] | None]) -> None:
    """Call `main` with the entries of the JSON objects that the rule passed, and record what it wrote.

    `main` may return facts to add to the records.
    """
    arguments = {key: value for text in sys.argv[1:] for key, value in json.loads(text).items()}
    folder, outputs = arguments.pop("record")
    try:
        facts = main(**arguments)
    except StudyError as error:
        sys.exit(f"Error: {error}")
    write_records(Path(folder), map(Path, outputs), facts or {})
