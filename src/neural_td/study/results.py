"""What the runs of one setting gave, and the file in which a TD job keeps that."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.core.settings import Setting
from neural_td.pipeline.artifacts import load_arrays, save_arrays

_ARRAYS, _BY_METRIC = ("start_gradients", "values", "policies"), ("curves", "constant_errors")
_LISTS = ("chosen", "seconds", "truths", "tunings")


@dataclass(frozen=True, eq=False)
class Result:
    """The runs of one setting. Every array has the seeds along its first axis. Errors are in the task's units."""

    curves: dict[str, Floats]  # each metric at each checkpoint
    start_gradients: Floats  # the typical ‖∇V(s, θ0)‖
    values: Floats  # on the first held-out rows, if the setting keeps them
    constant_errors: dict[str, Floats]  # those of the best constant prediction
    policies: Indices  # the number of the policy on whose data the seed ran
    capped: bool  # a bounded activation cannot reach the true values
    engine: str
    device: str
    chosen: list[dict[str, Any]] = field(default_factory=list)  # what tuning chose for each seed, if it was tuned
    seconds: list[float] = field(default_factory=list)  # each seed's CPU time, if it was timed
    truths: list[Any] = field(default_factory=list)  # each seed's kind of true values, and the error that they can hide
    ignored_ratios: bool = False  # the data were off-policy, and the method never read their ratios
    # For each tuned seed: its `trials`, as pairs of values and error ÷ the flat prediction's.
    tunings: list[dict[str, Any]] = field(default_factory=list)

    @property
    def has_true_values(self) -> bool:
        """False for a log without returns."""
        return bool(np.isfinite(self.constant_errors["value_error"]).all())

    def of_seed(self, index: int) -> Self:
        """The result of one of its runs."""
        one = slice(index, index + 1)
        tables: dict[str, Any] = {
            key: {name: each[one] for name, each in getattr(self, key).items()} for key in _BY_METRIC
        }
        return replace(self, **tables, **{key: getattr(self, key)[one] for key in (*_ARRAYS, *_LISTS)})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The runs of several results as one. Policies may keep different numbers of values; the fewest stay."""
        kept = min(each.values.shape[1] for each in parts)
        parts = [replace(each, values=each.values[:, :kept]) for each in parts]
        joined: dict[str, Any] = {key: np.concatenate([getattr(each, key) for each in parts]) for key in _ARRAYS}
        for key in _BY_METRIC:
            tables = [getattr(each, key) for each in parts]
            joined[key] = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        joined |= {key: [x for each in parts for x in getattr(each, key)] for key in _LISTS}
        joined |= {key: any(getattr(each, key) for each in parts) for key in ("capped", "ignored_ratios")}
        return replace(parts[0], **joined)


class Role(NamedTuple):
    """The labels under which a search ran a setting."""

    variant: str
    arm: str
    setting: Setting


def save_results(path: Path, results: dict[Setting, Result], roles: Sequence[Role] = (), **header: Any) -> None:
    """Write a TD job's file. Its header names the metrics, in the order of the last axis of each `curves` array."""
    metrics, places = list(next(iter(results.values())).curves), {each: i for i, each in enumerate(results)}
    entries: list[dict[str, Any]] = []
    arrays: dict[str, Any] = {}
    for index, (setting, result) in enumerate(results.items()):
        arrays[f"curves{index}"] = np.stack([result.curves[name] for name in metrics], axis=-1)
        arrays[f"start_gradients{index}"] = result.start_gradients
        arrays[f"values{index}"] = result.values
        facts: dict[str, Any] = {
            "constant_errors": {name: each.tolist() for name, each in result.constant_errors.items()},
            "policies": result.policies.tolist(),
        }
        facts |= {name: getattr(result, name) for name in ("capped", "engine", "device", "ignored_ratios", *_LISTS)}
        entries.append({"setting": setting.flat(), "facts": facts})
    listed = [[role.variant, role.arm, places[role.setting]] for role in roles]
    save_arrays(path, {"metrics": metrics, "entries": entries, "roles": listed} | header, **arrays)


def _from_format_1(facts: dict[str, Any], seeds: int) -> dict[str, Any]:
    """Upgrade a result of format 1, which had one policy and three constant errors in a list."""
    constants = zip(("bellman_error", "value_error", "n_error"), facts["constant_errors"], strict=True)
    return facts | {"constant_errors": {name: [each] * seeds for name, each in constants}, "policies": [0] * seeds}


def load_results(path: Path) -> tuple[dict[Setting, Result], list[Role]]:
    """Read a TD job's file, of any format."""
    header, arrays = load_arrays(path)
    results = {}
    for index, entry in enumerate(header["entries"]):
        fields, facts = entry["setting"], entry["facts"]
        if header["format_version"] == 2:
            fields |= {key: json.loads(fields[key]) for key in ("settings", "tune")}
        setting = Setting.of(**fields)
        if header["format_version"] == 1:
            facts = _from_format_1(facts, setting.replicates.seeds)
        results[setting] = Result(
            dict(zip(header["metrics"], np.moveaxis(arrays[f"curves{index}"], -1, 0), strict=True)),
            arrays[f"start_gradients{index}"],
            arrays[f"values{index}"],
            {name: np.array(each) for name, each in facts.pop("constant_errors").items()},
            np.array(facts.pop("policies")),
            **facts,
        )
    settings = list(results)
    return results, [Role(variant, arm, settings[place]) for variant, arm, place in header.get("roles", [])]
