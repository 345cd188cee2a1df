"""The digest of the code that makes policies, and the stored policies of earlier releases that it can take over."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.files import read_json, settings_digest
from neural_td.pipeline.store import RECORD, is_whole

# Formats 1 to 3 named these digests in their entries, which are taken over for as long as `policy_code()` is
# SAME_AS_RELEASED. After an edit that leaves every old recipe's policy as it was, renew that; a test says when.
_FORMAT_1_CODE, _LATER_CODES = "4df94e13db24", ("ad5591642eb3", "b746713a65b1")
SAME_AS_RELEASED = "1a35e2588800"


def policy_code() -> str:
    return code_digest(Path(__file__).with_name("preparation.py"), within=Path(__file__).parent)


def _keywords(settings: dict[str, Any]) -> list[str]:
    return list(map(str, settings["environment"]["env_kwargs"].values()))


def released_entries(shelf: Path, settings: dict[str, Any], versions: dict[str, str]) -> Iterator[Path]:
    """The entries that earlier releases made for these settings, if today's code and packages would make the same."""
    # The other kinds are quick to adopt again. A user's environment may have read files that were not recorded.
    is_plain = not settings["own"]["digests"] and not any(map(os.path.isfile, _keywords(settings)))
    if settings["kind"] == "trained" and is_plain and policy_code() == SAME_AS_RELEASED:
        keys: list[dict[str, Any]] = [{"code": code, "versions": versions} for code in _LATER_CODES]
        for key in [{"code": _FORMAT_1_CODE}, *keys]:
            if is_whole(entry := shelf / settings_digest(settings | key)):
                then = read_json(entry / RECORD)["made_by"]["packages"]
                if all(then.get(name, "").partition("+")[0] == now for name, now in versions.items()):
                    yield entry
