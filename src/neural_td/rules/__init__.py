"""Update rules: one step of a TD method as a pure JAX function, for which we supply the loop and the ball.

    class Mine:
        def __init__(self, **settings): ...
        def init(self, params): ...                        # its memory: any pytree, such as a trace
        def update(self, value, params, memory, row): ...  # the new params and memory

docs/methods.md has an example, and `shipped.py` has rules to copy.
"""

from neural_td.core import jax_network  # noqa: F401 (without JAX, it says what to install)
from neural_td.rules.adam import WithAdam
from neural_td.rules.running import run
from neural_td.rules.shipped import GTD2, TD, TDC, TDRC, CappedTD, EmphaticTD, ResidualGradient
from neural_td.rules.step import Row

__all__ = ["GTD2", "TD", "TDC", "TDRC", "CappedTD", "EmphaticTD", "ResidualGradient", "Row", "WithAdam", "run"]
