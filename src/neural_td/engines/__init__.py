"""Engines behind one function: a fused kernel for CPUs, batched torch for GPUs, and the linearised baseline."""

from collections.abc import Iterable, Iterator

from neural_td.engines.devices import choose_engine
from neural_td.engines.interface import Learner, Outcome, Problem

__all__ = ["Learner", "Outcome", "Problem", "choose_engine", "run_learners"]


def run_learners(
    learners: Iterable[Learner], problem: Problem, engine: str = "numba", device: str = "cpu"
) -> Iterator[Outcome]:
    """Yield each learner's outcome, in order. Learners are taken as needed, so pass a generator of many."""

    def checked() -> Iterator[Learner]:
        for learner in learners:
            given, taken = problem.data.states.shape[1], learner.network.input_dim
            if given != taken:
                raise ValueError(f"states have {given} features, but the network takes {taken}")
            yield learner

    if engine == "numba":
        from neural_td.engines import cpu

        return cpu.run(checked(), problem)
    if engine == "linearised":
        from neural_td.engines import linearised

        return linearised.run(checked(), problem)
    from neural_td.engines import batched

    return batched.run(checked(), problem, device)
