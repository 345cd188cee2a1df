"""Set a study of the paper's three tasks beside the other times that it was run, and mark what did not repeat.

Each record holds estimates with their intervals, and the claims whose verdict differed from another run's.
"""

from neural_td.config.presets import PRESETS
from neural_td.study.experiment import Experiment

_RECORDS = {
    "the same policies, and fewer test states": {
        "estimates": {"long_value": [0.65, 0.57, 0.75], "value": [0.33, 0.28, 0.39]},
        "moved": ["good_fit", "linearised", "metric"],
    },
    "five other policies per task": {
        "estimates": {"long_value": [0.77, 0.72, 0.81], "value": [0.36, 0.29, 0.44]},
        "moved": ["shape", "limit", "linearised", "runaway"],
    },
    "an Intel Xeon, which trains other policies": {
        "estimates": {"long_value": [0.66, 0.56, 0.78]},
        "moved": ["shape", "good_fit", "middle", "linearised", "runaway"],
    },
}
EXPERIMENT = Experiment(
    "long_runs",
    tables=("repeats.csv",),
    design={"records": _RECORDS},
    is_on=lambda study: set(study.tasks) == set(PRESETS),
)
