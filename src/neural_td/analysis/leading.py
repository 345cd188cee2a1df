"""The cells that stand for a study in a figure of one cell per task and arm."""

import math

from neural_td.analysis.evidence import Evidence
from neural_td.analysis.runs import Finished

_NAMES = {"race": "race", "main": "short runs", "sweep": "sweep"}


def leading_cells(evidence: Evidence, cells: list[Finished]) -> list[tuple[dict[str, str], Finished]]:
    """One of `cells` for each task and arm of the race, of the short runs, and else of the sweep, with its labels.

    It is the one nearest to the study's usual size, and in a sweep the first point's. `runs` describes it in words.
    """
    (depth, width), found = evidence.study.focus, dict[tuple[str, ...], Finished]()

    def distance(each: Finished) -> tuple[float, float]:
        return abs(each.labels["depth"] - depth), abs(math.log(each.labels["width"] / width))

    reported = [each for each in cells if each.cell.experiment in ("race", "main") and not each.cell.variant]
    for each in sorted(reported or [each for each in cells if each.cell.experiment == "sweep"], key=distance):
        found.setdefault((each.cell.experiment, each.cell.source.task, each.cell.arm), each)
    return [
        ({"experiment": experiment, "runs": _in_words(evidence, each), "task": task, "arm": arm}, each)
        for (experiment, task, arm), each in found.items()
    ]


def _in_words(evidence: Evidence, each: Finished) -> str:
    size = [f"width {each.labels['width']}"] * (not evidence.study.has_one_size)
    return ", ".join(filter(None, [_NAMES[each.cell.experiment], *size, each.cell.variant]))
