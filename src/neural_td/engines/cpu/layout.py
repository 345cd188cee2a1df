"""How the kernel's memory is laid out. Python and the compiled code both follow it.

A layer's neurons are cut into panels of PANEL, with zeros after the last neuron. A panel holds, for each input
in turn, its PANEL entries of θ0 and then those of θ - θ0. A pass over a layer therefore reads memory in order,
with one neuron in each vector lane. θ - θ0 is stored separately, so that steps too small to change θ in float32
still add up.
"""

import os

import llvmlite.binding as llvm

from neural_td.core.projections import Ball, LayerBall, NeuronBall

# Numba's own settings for compiling to another processor are honoured, which lets tests cover narrower ones.
CPU_NAME = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
CPU_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())
_FEATURES = CPU_FEATURES.split(",")

LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
PANEL = 2 * LANES
# Held-out states are evaluated TILE at a time: as many as keep their sums in registers.
TILE = 8 if LANES == 16 else 6

# Each layer has these vectors, with an entry per neuron.
OUTPUT = 0  # x⁽ᵏ⁾ at s
NEXT_OUTPUT = 1  # x⁽ᵏ⁾ at s'
SIGNAL = 2  # ∂V(s)/∂z⁽ᵏ⁾, so that the layer's gradient is SIGNAL ⊗ input
DRIFT = 3  # (θ - θ0) · input
NORM = 4  # ‖θ - θ0‖² of the neuron's row, once the pending update is applied
SHRINK = 5  # the pending update is (θ - θ0) ← SHRINK (θ - θ0) + PUSH ⊗ last input
PUSH = 6
LAST_OUTPUT = 7
VECTORS = 8

# The kernel identifies an activation, and a projection, by its index here.
ACTIVATIONS = ("elu", "tanh", "sigmoid", "arctan", "softplus", "gelu", "relu")
PROJECTIONS = (Ball, LayerBall, NeuronBall)

# Entries of the array that carries a run from one call to the next.
STEPS_DONE, SQUARED_TD_ERRORS, LAST_ROW = range(3)


def padded(size: int, multiple: int = PANEL) -> int:
    """Round `size` up to a multiple of `multiple`."""
    return -(-size // multiple) * multiple
