"""What decides a policy besides its settings: our code, and the versions of the packages that train and run it."""

from importlib import metadata
from pathlib import Path
from typing import Any

from neural_td.digests import logic_digest
from neural_td.files import read_json, settings_digest
from neural_td.pipeline.store import RECORD, is_whole

_MODULES = (
    *("environments", "guard", "randomness", "spaces", "rollouts", "preparation", "recipes", "own_policies"),
    *("policies", "training", "hyperparameters", "archives", "checkpoints"),
)
_SB3 = ("gymnasium", "stable_baselines3", "torch")
_PACKAGES = {"trained": _SB3, "checkpoint": _SB3, "function": ("gymnasium",), "random": ("gymnasium",), "log": ()}

# Release 0.1.0 named this code in its entries. They are taken over for as long as `policy_code()` is the second
# digest. After an edit that leaves every old recipe's policy as it was, renew that one; a test says when.
_RELEASED_CODE, SAME_AS_RELEASED = "4df94e13db24", "ad5591642eb3"


def policy_code() -> str:
    return logic_digest(Path(__file__).with_name(f"{name}.py") for name in _MODULES)


def _public(version: str) -> str:
    """Less its build, as in 2.13.0+cpu: policies are trained on the CPU by any build."""
    return version.partition("+")[0]


def package_versions(kind: str) -> dict[str, str]:
    return {name: _public(metadata.version(name)) for name in _PACKAGES[kind]}


def released_entries(shelf: Path, settings: dict[str, Any], versions: dict[str, str]) -> list[Path]:
    """The entry that release 0.1.0 made for these settings, if today's code and packages would make the same."""
    entry = shelf / settings_digest(settings | {"code": _RELEASED_CODE})
    # The other kinds are quick to adopt again, and that release checked them less.
    if settings["kind"] != "trained" or policy_code() != SAME_AS_RELEASED or not is_whole(entry):
        return []
    then = read_json(entry / RECORD)["made_by"]["packages"]
    return [entry] if all(_public(then.get(name, "")) == now for name, now in versions.items()) else []
