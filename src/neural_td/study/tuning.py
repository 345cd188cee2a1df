"""The tuner: choose a step size, and other settings with it, by their errors on validation runs.

Candidates lie on a lattice, with an axis for each tuned setting. The next trial is always an untried neighbour of the
best candidate that still has one. The very best step size lies at the edge of divergence, where other seeds go over it.
So a step size is safe only if the next larger one was tried, and no run of that ended at more than twice the error.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# A setting's value at so many places above its start, or None if there is none.
Axis = Callable[[int], Any]
_Point = tuple[int, ...]


def powers(start: float, factor: float) -> Axis:
    """The values `start` times a power of `factor`. They are whole numbers if `start` is an int."""
    return lambda place: max(1, round(start * factor**place)) if isinstance(start, int) else start * factor**place


def grid(values: Sequence[float], start: float) -> Axis:
    """Some rising values, one of which is `start`. The last has no larger one, and is safe if it does not diverge."""
    first = values.index(start)
    return lambda place: values[first + place] if 0 <= first + place < len(values) else None


def _neighbours(point: _Point, diverged: bool) -> Iterator[_Point]:
    for axis in range(len(point)):
        for move in (-1, 1) if diverged else (1, -1):
            yield (*point[:axis], point[axis] + move, *point[axis + 1 :])


def tune(
    axes: dict[str, Axis], errors_of: Callable[[dict[str, Any]], ArrayLike], trials: int | None = None
) -> dict[str, Any]:
    """Find the safe candidate with the lowest error, or the lowest of all if none is safe.

    `errors_of` runs a candidate and gives each run's error, NaN for one that diverged; their median counts. The search
    spends its `trials`, or without a number stops once the best safe candidate has no untried neighbour.
    """
    axes = dict(sorted(axes.items(), key=lambda each: each[0] != "step_size"))
    errors: dict[_Point, float] = {}
    worst: dict[_Point, float] = {}

    def values(point: _Point) -> dict[str, Any]:
        return {key: axis(place) for (key, axis), place in zip(axes.items(), point, strict=True)}

    def is_safe(point: _Point) -> bool:
        larger = (point[0] + 1, *point[1:])
        unchecked = values(larger).get("step_size") is None
        return errors[point] < math.inf and (unchecked or worst.get(larger, math.inf) <= 2 * errors[point])

    def untried(ranked: list[_Point]) -> Iterator[_Point]:
        tried = list(map(values, errors))
        for best in ranked:
            for each in _neighbours(best, errors[best] == math.inf):
                if values(each) not in tried and None not in values(each).values():
                    yield each
            if trials is None and is_safe(best):
                return

    point: _Point | None = (0,) * len(axes)
    while point is not None and len(errors) != trials:
        found = np.asarray(errors_of(values(point)))
        errors[point], worst[point] = (math.inf if np.isnan(x) else float(x) for x in (np.median(found), found.max()))
        ranked = sorted(errors, key=lambda each: (errors[each], each))
        point = next(untried(ranked), None)
    return values(next(filter(is_safe, ranked), ranked[0]))
