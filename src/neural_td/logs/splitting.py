"""A log as a study's three sets of episodes."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.errors import DataError
from neural_td.logs import read_log
from neural_td.logs.said import Said, Unsettled, what_is_said
from neural_td.tasks.sizes import MOST_HELD_OUT_ROWS, Collection


def try_log(path: Path, obs: list[str], columns: Said) -> tuple[list[str], list[str]]:
    """Read a task's log, so that a fault shows before any job starts. Return its columns, and any warnings."""
    try:
        log = read_log(path, what_is_said(columns, obs))
    except Unsettled as error:
        raise DataError(
            error.worded(lambda more: f"columns: {json.dumps({**columns, **more}, ensure_ascii=False)}")
        ) from None
    log.split(0)
    return [log.source.columns], log.warnings


def split_log(path: Path, said: Said, plan: Collection, folder: Path) -> dict[str, Any]:
    """Write the files that `tasks.collection.collect` would. A log cannot show that its task is deterministic."""
    log = read_log(path, said)
    units = log.split(plan.seed)
    facts: dict[str, Any] = {"noisy": True, "notes": " ".join([log.source.columns, *log.warnings])}
    for split, own in units.items():
        if split == "training":
            part = log.episodes(own, plan.path_steps, 0)
        else:
            in_enough_episodes = min(np.diff(own[: plan.held_out_episodes]).sum(), MOST_HELD_OUT_ROWS)
            part = log.episodes(own, max(plan.held_out_steps, in_enough_episodes), plan.tail)
        part.save(folder / f"{split}.npz")
        facts |= {f"{split}_steps": len(part.rewards), f"{split}_episodes": len(part.lengths)}
    return facts
