"""The line on a figure that says under which discount and sampling its runs were made."""

from collections.abc import Container

from neural_td.analysis.wording import listed
from neural_td.config import StudyConfig

_SAMPLES = {"iid": "independent draws", "markov": "samples along a path"}


def conditions(study: StudyConfig, as_race: bool, varied: Container[str] = ()) -> str:
    """Describe the setting of the race, or else that of the short runs, less the keys that are `varied`."""
    gamma, sampling = (study.race_sizes.gamma, "iid") if as_race else (study.gamma, study.sampling)
    parts = [f"γ = {gamma:g}"] * ("gamma" not in varied)
    if "sampling" not in varied:
        others = {name: arm.sampling for name, arm in study.all_arms.items() if arm.sampling not in (None, sampling)}
        exceptions = [f" ({listed(others)}: {_SAMPLES[str(each)]})" for each in set(others.values())]
        parts.append("".join([_SAMPLES[sampling], *exceptions]))
    return f"The {'race' if as_race else 'short runs'}’{'s' * as_race} setting{': ' * bool(parts)}{', '.join(parts)}"
