"""The self-test of JAX on a GPU: the trial that the torch engine passes, on a batch of `rules.TD`.

`engines/gpus.py` runs this module in a separate process.
"""

import sys

from neural_td.engines import Learner, Outcome, Problem, gpu_trial
from neural_td.engines.gpus import GpuCheck
from neural_td.rules import engine
from neural_td.rules.shipped import TD


def trial(device: str) -> GpuCheck:
    engine.start_jax(device)

    def run(learners: list[Learner], problem: Problem) -> list[Outcome]:
        runs, data = [engine.RuleRun(each, engine.papers_network(each), {}) for each in learners], problem.data
        found = engine.run(engine.RuleRecipe(TD), runs, problem, data.terminated, data.states[:0], device)
        return [outcome for outcome, _ in found]

    return GpuCheck(gpu_trial.fault_of(run))


if __name__ == "__main__":
    gpu_trial.main(sys.argv[1], trial)
