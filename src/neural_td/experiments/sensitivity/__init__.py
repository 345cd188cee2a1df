"""Compare constant and decaying radii while one of our settings changes at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS
from neural_td.core.activations import ACTIVATIONS
from neural_td.core.network import SCALINGS
from neural_td.core.sampling import SAMPLINGS
from neural_td.study.cells import Cell, Source, focus_setting, sources, with_step_size
from neural_td.study.experiment import Experiment

AS_CONFIGURED = "as configured"


def _variations(study: StudyConfig, task: str) -> dict[str, dict[str, Any]]:
    """The variations by name, each as the keys that it changes in the study or in a run's setting."""

    def others(word: str, key: str, values: Any) -> dict[str, dict[str, Any]]:
        """A variation for each of these values that the study does not have already."""
        return {f"{word} {value}": {key: value} for value in values if value != getattr(study, key)}

    def times(word: str, key: str, *factors: float) -> dict[str, dict[str, Any]]:
        """A variation for each of these multiples of the study's value."""
        return {f"{word} × {factor:g}": {key: getattr(study, key) * factor} for factor in factors}

    reference = study.reference_width
    return {
        AS_CONFIGURED: {},
        **times("rewards", "reward_scale", 0.1, 10),
        "values uncentred" if study.center_values else "values centred": {"center_values": not study.center_values},
        **times("ω", "radius", 0.5, 2, 4),
        **others("reference width", "reference_width", [1, max(1, reference // 4), reference * 2]),
        **others("γ", "gamma", [0.9, 0.99]),
        **others("activation", "activation", ACTIVATIONS),
        **others("output scale", "scaling", SCALINGS),
        **times("step size", "step_size", 0.3, 3),
        "step size 1/√T": {"step_schedule": "inverse_sqrt_horizon"},
        **others("sampling", "sampling", SAMPLINGS),
        **{f"depth {depth}": {"depth": depth} for depth in (1, 3, 5) if depth != study.focus[0]},
        "steps × 10": {"steps": 10 * study.tasks[task].steps},
    }


def _task_cells(study: StudyConfig, source: Source) -> Iterator[Cell]:
    """One task's cells: both arms under each variation, and under the policy's other way of acting."""
    cases = [(variant, source, changes) for variant, changes in _variations(study, source.task).items()]
    if study.tasks[source.task].has_two_behaviours:
        other = replace(source, stochastic=not source.stochastic)
        cases.append(("greedy policy" if source.stochastic else "stochastic policy", other, {}))
    for variant, data, changes in cases:
        own = {key: value for key, value in changes.items() if key in ("depth", "steps")}
        changed = study.model_copy(update={key: value for key, value in changes.items() if key not in own})
        for name in ("constant", "decaying"):
            setting = focus_setting(changed, source.task, PAPER_ARMS[name], study.focus[1], **own)
            yield Cell("sensitivity", variant, data, name, setting, f"sensitivity/{data.trajectories()}")


def cells(study: StudyConfig) -> Iterator[Cell]:
    for source in sources(study):
        yield from _task_cells(with_step_size(study, source.task), source)


EXPERIMENT = Experiment(
    "robustness", cells=cells, tables=("comparison.csv", "pooled_comparison.csv"), figures=("sensitivity",)
)
