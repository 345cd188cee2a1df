"""Unprojected runs from growing distances to θ*, to find the edge: the farthest start that still converges."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from neural_td.core.network import Network
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import Row, Rows, Sizes, teacher


def _convergence(sizes: Sizes, design: Design, net: Network, seed: int, reach: float) -> Row:
    """Run unprojected TD from a distance of reach · √m to θ*, and say whether it converged or diverged."""
    steps = design.length * sizes.horizons[-1]
    chain, _ = teacher(sizes.chain(seed), net, reach * net.width**0.5, seed)
    first, last = sizes.learn(chain, net, steps, np.linspace(design.first_step, 0, steps), seed=seed).curve("n_error")
    return {"converged": bool(last < design.converged * first), "diverged": bool(np.isnan(last))}


def _find_edge(run_from: Callable[[float], Row], results: dict[float, Row], halvings: int) -> tuple[float, bool]:
    """Bisect for the largest reach that converges. Return it, and whether the reaches tried bracket it.

    If they do not, the nearer end of their range is returned.
    """
    near = max((reach for reach in results if results[reach]["converged"]), default=None)
    if near is None or near == max(results):
        return near or min(results), False
    far = min(reach for reach in results if reach > near)
    for _ in range(halvings):
        middle = (near * far) ** 0.5
        near, far = (middle, far) if run_from(middle)["converged"] else (near, middle)
    return (near * far) ** 0.5, True


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield whether each depth, width and starting distance converged, with the edge of that network."""
    for depth, width in product(design.depths, design.widths):
        run_from = partial(_convergence, sizes, design, sizes.network(width, depth, seed), seed)
        results = {reach: run_from(reach) for reach in design.reaches}
        edge, found = _find_edge(run_from, results, design.halvings)
        shared = {"edge": edge * width**0.5, "edge_found": found}
        yield from ({"depth": depth, "width": width, "reach": reach} | results[reach] | shared for reach in results)
