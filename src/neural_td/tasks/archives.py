"""Read the plain-text metadata of an SB3 checkpoint and its folder, without unpickling it or loading torch."""

import base64
import importlib.util
import json
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from neural_td.errors import StudyError

# The saved keys that identify an on-policy algorithm. The first that is present decides.
_IDENTIFYING_KEYS = {"cg_max_steps": "TRPO", "clip_range": "PPO", "vf_coef": "A2C"}
# Algorithms whose policies are loaded with another of SB3's classes.
_LOADED_AS = {"TRPO": "a2c", "DDPG": "td3"}


def _zoo_file(path: Path) -> dict[str, Any]:
    """Read a YAML file of the RL Baselines3 Zoo without running anything in it. A missing file is empty.

    The Zoo writes an OrderedDict, as a list that holds the list of its pairs.
    """
    try:
        content = yaml.load(path.read_bytes(), yaml.BaseLoader) if path.exists() else {}
        return content if isinstance(content, dict) else dict(content[0])
    except (yaml.YAMLError, TypeError, ValueError, IndexError):
        raise StudyError(f"{path} is not as the Zoo writes it") from None


def _model_in(folder: Path) -> Path:
    """Find the model's zip in a run's folder: the final model, else the best, else the only one.

    The Zoo's final model is named after the environment, as is the folder with its settings.
    """
    zips = sorted(folder.glob("*.zip"))
    final = [each for each in zips if each.with_suffix("").is_dir()]
    found = final or [each for each in zips if each.name == "best_model.zip"] or zips
    if len(found) != 1:
        names = ", ".join(each.name for each in zips[:5]) or "none"
        raise StudyError(f"{folder} must hold one run's model, or name the zip itself. Its zips: {names}")
    return found[0]


@dataclass(frozen=True)
class Archive:
    """The metadata of an SB3 checkpoint."""

    path: Path  # the zip
    data: dict[str, Any]
    python: str | None  # the version that wrote it
    zoo: Path | None  # the folder with the Zoo's settings, if a run's folder was named

    @classmethod
    def open(cls, given: Path) -> Self:
        """Read a checkpoint's zip or a Zoo run's folder, and raise a `StudyError` if the zip is damaged."""
        path = _model_in(given) if given.is_dir() else given
        try:
            with zipfile.ZipFile(path) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"{damaged} fails its checksum")
                data = json.loads(archive.read("data"))
                system = archive.read("system_info.txt") if "system_info.txt" in archive.namelist() else b""
            data["policy_class"]["__module__"]
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise StudyError(f"{path} is not a whole SB3 checkpoint: {error}") from None
        python = re.search(rb"Python: (\d+\.\d+)", system)
        settings = [*given.glob("*/config.yml"), *given.glob("*/vecnormalize.pkl")] if given.is_dir() else []
        return cls(path, data, python and python[1].decode(), settings[0].parent if settings else None)

    @property
    def algorithm(self) -> str:
        """The name of the algorithm that trained the policy, as its authors write it, such as "PPO"."""
        module = self.data["policy_class"]["__module__"]
        if not module.startswith("stable_baselines3."):
            raise StudyError(
                f"{self.path} holds a policy from {module}. Wrap it in a function and give policy.function. A "
                "recurrent policy keeps its state in the parameter `memory`."
            )
        family = module.split(".")[1]
        if family == "td3":
            return "DDPG" if (self.data.get("policy_delay"), self.data.get("target_noise_clip")) == (1, 0) else "TD3"
        if family in ("dqn", "sac"):
            return family.upper()
        if name := next((name for key, name in _IDENTIFYING_KEYS.items() if key in self.data), None):
            return name
        raise StudyError(f"{self.path} is from an algorithm that we do not know. Wrap it, and give policy.function.")

    @property
    def loaded_as(self) -> str:
        """The SB3 algorithm whose class loads this checkpoint, in lower case."""
        return _LOADED_AS.get(self.algorithm, self.algorithm.lower())

    @property
    def statistics(self) -> Path | None:
        """The Zoo run's VecNormalize file, if it has one."""
        return self.zoo / "vecnormalize.pkl" if self.zoo and (self.zoo / "vecnormalize.pkl").exists() else None

    def statistics_nearby(self) -> list[Path]:
        """The pickles beside the zip that seem to hold a VecNormalize. They are only searched for its name."""
        small = (each for each in sorted(self.path.parent.glob("*.pkl")) if each.stat().st_size < 10**7)
        return [each for each in small if b"VecNormalize" in each.read_bytes()[:200]]

    def zoo_settings(self) -> dict[str, Any]:
        """The Zoo run's arguments and hyperparameters, or nothing if this is no Zoo run."""
        return _zoo_file(self.zoo / "args.yml") | _zoo_file(self.zoo / "config.yml") if self.zoo else {}

    def check_loadable(self) -> None:
        """Raise a `StudyError` if loading needs the old gym and it is missing, or would crash this Python."""
        from_old_gym = "'gym." in self.data.get("observation_space", {}).get(":type:", "")
        if from_old_gym and not all(map(importlib.util.find_spec, ("gym", "shimmy"))):
            raise StudyError(
                f"{self.path} was saved with the old gym. Run `pip install gym shimmy`, with which SB3 converts it."
            )
        ours = "{}.{}".format(*sys.version_info)
        pickled = base64.b64decode(self.data.get("policy_kwargs", {}).get(":serialized:", ""))
        if self.python not in (None, ours) and b"CodeType" in pickled:
            raise StudyError(
                f"{self.path} holds code that was compiled by Python {self.python}, and would crash Python {ours}. "
                "Move the classes and functions of its policy_kwargs into a module, and save it again."
            )
