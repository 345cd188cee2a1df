"""What one core can do at most: fused multiply-adds in registers, and bytes through the caches."""

import numpy as np
from numba import cfunc, types
from workloads import fastest

from neural_td.engines.cpu.layout import PANEL, TILE
from neural_td.engines.cpu.simd import Pointer, full, load, spread, store

_SIGNATURE = types.void(types.CPointer(types.float32), types.int64, types.int64)


@cfunc(_SIGNATURE)
def _multiply_add(memory: Pointer, size: int, repeats: int) -> None:
    factor = load(memory, 0)
    sums = spread(memory, 0) * factor  # all different, so that the compiler merges none
    for _ in range(repeats):
        sums = sums * factor + factor
    store(memory, 0, sums)


@cfunc(_SIGNATURE)
def _stream(memory: Pointer, size: int, repeats: int) -> None:
    """A step's traffic without its arithmetic: read everything and write half, then read everything again."""
    one, other = full(0.0), full(0.0)
    for _ in range(repeats):
        for i in range(0, size, 2 * PANEL):
            store(memory, i + PANEL, load(memory, i) + load(memory, i + PANEL))
        for i in range(size - 4 * PANEL, -1, -4 * PANEL):
            one += load(memory, i) + load(memory, i + PANEL)
            other += load(memory, i + 2 * PANEL) + load(memory, i + 3 * PANEL)
    store(memory, 0, one + other)


def _seconds(kernel: Pointer, size: int, repeats: int) -> float:
    raw = np.zeros(size + 16, np.float32)
    memory = raw[-raw.ctypes.data % 64 // 4 :].ctypes.data_as(kernel.ctypes.argtypes[0])
    return fastest({"": lambda: kernel.ctypes(memory, size, repeats)}, 5)[""] / repeats


def peak_flops() -> float:
    return 2 * TILE * PANEL / _seconds(_multiply_add, TILE * PANEL, 10_000_000)


def streaming_seconds(weights: int) -> float:
    """The time to move a step's 20 bytes per weight, with a working set of the same size."""
    size = -(-2 * weights // (4 * PANEL)) * 4 * PANEL
    return _seconds(_stream, size, 200_000_000 // size)
