"""Times and paths, as people say them."""

import math
from pathlib import Path


def duration(seconds: float) -> str:
    """A time in words, such as "2 min 5 s"."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def roughly(seconds: float) -> str:
    """A time in words, rounded as coarsely as a forecast deserves."""
    if seconds <= 90:
        return f"{5 * max(1, math.ceil(seconds / 5))} s"
    if seconds <= 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"


def shown(path: Path, here: Path) -> str:
    """An absolute path, as it is typed in the folder `here`."""
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
