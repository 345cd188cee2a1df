"""How a run that diverges counts in a comparison. It is never dropped, and its error is never infinite.

One infinite or huge log ratio would leave Student's interval no power, however clear the other runs are. So:

- In a race, a run counts as at most the constant prediction's error, since one would use that prediction in its place.
- Elsewhere most runs can be worse than that prediction. There a run that fails counts as at most `FAILURE_FACTOR` times
  the error of the other arm's run on the same seed.

A run fails if it diverges, or ends with more than `FAILURE_FACTOR` times its error before training.
"""

import math

import numpy as np

from neural_td.analysis.statistics import log_ratios
from neural_td.core.arrays import Flags, Floats

FAILURE_FACTOR = 10.0


def capped(errors: Floats, cap: Floats) -> Floats:
    """Count an error above the cap, or that of a diverged run (NaN), as the cap."""
    return np.fmin(errors, cap)


def limited_log_ratios(errors: Floats, baseline: Floats, either_failed: Flags) -> Floats:
    """Return log(error ÷ baseline) per seed, held within `FAILURE_FACTOR` where one of the two runs failed."""
    logs, limit = log_ratios(errors, baseline), math.log(FAILURE_FACTOR)
    return np.where(either_failed, np.clip(logs, -limit, limit), logs)
