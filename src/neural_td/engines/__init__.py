"""The engines that run TD, behind one function. An engine's libraries are imported when it is first used.

- `reference` computes Eq. 6 in plain float64.
- `numba` computes the same in one fused kernel, for CPUs.
- `torch` computes the same for many learners at once, for GPUs.
- `linearised` is linear TD on the network's gradients at θ0.
- `infinite` is the limit of `linearised` as the width grows.
"""

from collections.abc import Iterable, Iterator

from neural_td.core.arrays import check_choice
from neural_td.engines.devices import choose_engine
from neural_td.engines.interface import Learner, Problem
from neural_td.engines.outcome import Outcome
from neural_td.errors import KernelError

__all__ = ["Learner", "Outcome", "Problem", "choose_engine", "load_kernel", "run_learners"]
ENGINES = ("reference", "numba", "torch", "linearised", "infinite")


def load_kernel() -> None:
    """Load the numba engine's kernel, compiling it if this machine has no copy. Raise KernelError on failure."""
    try:
        from neural_td.engines import cpu

        cpu.load_kernel()
    except Exception as error:  # it rests on private parts of Numba and llvmlite, which can fail in any way
        raise KernelError(error) from error


def run_learners(
    learners: Iterable[Learner], problem: Problem, engine: str = "numba", device: str = "cpu"
) -> Iterator[Outcome]:
    """Run TD for each learner on a problem, and yield the outcomes in order.

    Learners are taken as they are needed, so many of them can be passed as a generator.
    """
    check_choice("engine", engine, ENGINES)

    def checked() -> Iterator[Learner]:
        for learner in learners:
            given, taken = problem.data.states.shape[1], learner.network.input_dim
            if given != taken:
                raise ValueError(f"states have {given} features, but the network takes {taken}")
            if learner.pull and engine not in ("reference", "numba", "linearised"):
                raise ValueError(f"the {engine} engine takes no pull")
            yield learner

    # These are import statements, and no look-up by name, because code digests find files by reading imports.
    if engine == "torch":
        from neural_td.engines import batched

        return batched.run(checked(), problem, device)
    if engine == "numba":
        load_kernel()
        from neural_td.engines import cpu

        return cpu.run(checked(), problem)
    if engine == "infinite":
        from neural_td.engines import infinite

        return infinite.run(checked(), problem)
    from neural_td.engines import linearised, reference

    return (linearised if engine == "linearised" else reference).run(checked(), problem)
