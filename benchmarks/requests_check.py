"""Hold what jobs ask of a scheduler to what a finished study used, or estimate a study's cost.

requests_check.py results/paper      requests against the recorded benchmarks
requests_check.py config/large.yaml  the estimated cost
"""

import sys
from pathlib import Path

import pandas as pd
import yaml

from neural_td.analysis.results import stored_config
from neural_td.config import parse_config
from neural_td.experiments.catalog import plan_of
from neural_td.study import costs

path = Path(sys.argv[1])
plan = plan_of(stored_config(path) if path.is_dir() else parse_config(yaml.safe_load(path.read_bytes())))
study, seconds = plan.study, {name: plan.td_seconds(name) for name in plan.jobs}
print(f"{len(seconds)} TD jobs, estimated at {sum(seconds.values()) / 3600:.2f} core-hours;", end=" ")
print(
    f"the longest {max(seconds.values()) / 60:.1f} min, the largest request {max(map(plan.td_megabytes, seconds))} MB"
)
if path.is_dir():
    asked = {f"td/{name}": (costs.minutes(seconds[name]), plan.td_megabytes(name)) for name in plan.jobs}
    for name, (task_name, _) in plan.policies.items():
        asked[f"policy/{name}"] = costs.policy_minutes(plan.tasks[task_name]), costs.POLICY_MEGABYTES
    for name, (source, _) in plan.trajectories.items():
        task = plan.tasks[source.task]
        asked[f"collect/{name}"] = (
            costs.collection_minutes(task),
            costs.collection_megabytes(task, plan.entries(source.task)),
        )
    for seed in plan.theory_seeds:
        asked[f"theory/seed{seed}"] = costs.theory_minutes(study.theory), costs.THEORY_MEGABYTES
    asked["tables"] = 10, costs.tables_megabytes(plan.curve_rows)
    used = pd.concat({job: pd.read_table(path / "benchmarks" / f"{job}.tsv").iloc[0] for job in asked}, axis=1).T
    minutes, megabytes = pd.DataFrame(asked).to_numpy()
    table = pd.DataFrame({"seconds": used["s"], "megabytes": used["max_rss"]}, dtype=float)
    table = table.assign(time_share=table["seconds"] / 60 / minutes, memory_share=table["megabytes"] / megabytes)
    stages = table.groupby(lambda job: job.partition("/")[0])
    print("The most of any job, and its share of the request:", stages.max().round(2), sep="\n")
    print("Seconds in all:", stages["seconds"].sum().round().to_dict())
    sys.exit(int((table[["time_share", "memory_share"]] > 1).any(axis=None)))
