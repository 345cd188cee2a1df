"""Show what tuning tried: each tuned arm's error against its step size. It makes no runs of its own."""

from neural_td.config import StudyConfig
from neural_td.study.experiment import LEADING, Experiment


def _has_tuning(study: StudyConfig) -> bool:
    """Whether any arm is tuned. In a sweep, a swept value takes the place of tuning."""
    tuned = [(key, f"{name}.{key}") for name, arm in study.all_arms.items() for key in arm.tune]
    return study.race.enabled or any(study.short_runs or not set(keys) & set(study.sweep) for keys in tuned)


EXPERIMENT = Experiment(LEADING, tables=("tuning_trials.csv",), figures=("tuning_trials",), is_on=_has_tuning)
