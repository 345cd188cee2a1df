"""`make check-gpu`: hold a GPU to the autograd oracle, and time it. Needs only torch, numba and filelock."""

import argparse
import os
import sys
from itertools import product

from workloads import GAMMA, STEP_SIZE, STEPS, fastest, learners, oracle, rows_of, whole_job

import neural_td as ntd
from neural_td.core.activations import ACTIVATIONS
from neural_td.engines import choose_engine, run_learners
from neural_td.engines.devices import gpu_name

TOLERANCE, CPU_SEEDS = 1e-3, 4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda")
parser.add_argument("--seeds", type=int, default=100)
parser.add_argument("--width", type=int, default=256)
parser.add_argument("--jax", action="store_true", help="also time JAX with vmap, on the same kind of device")
options = parser.parse_args()
try:
    engine, device = choose_engine("torch", options.device)
except (RuntimeError, ValueError) as error:
    sys.exit(f"Error: {error}")
if options.jax:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it would leave torch no memory
    try:
        import jax
    except ImportError:
        sys.exit("Error: --jax needs JAX for your GPU, as from: .venv/bin/pip install 'jax[cuda13]'")
    if (jax.default_backend() == "cpu") != (device == "cpu"):
        sys.exit(
            f"Error: JAX would run on the {jax.default_backend().upper()}, and we on {device}. For a GPU, install "
            "'jax[cuda13]' or 'jax[cuda12]'. For the CPU, set JAX_PLATFORMS=cpu."
        )

worst = 0.0
for activation, ball in product(ACTIVATIONS, (ntd.Ball(2.0), ntd.LayerBall(1.0), ntd.NeuronBall(0.1))):
    (one,) = learners(1, 48, activation)
    data = rows_of(one, 200)
    run = ntd.train(one.network, data, GAMMA, STEP_SIZE, ball, engine=engine, device=device)
    missed = oracle.disagreement(run.network.weights, one.network, data, GAMMA, STEP_SIZE, ball)
    if not missed < TOLERANCE:
        sys.exit(f"Error: with {activation} and {ball}, {device} misses the oracle by {missed:.1e} of the distance.")
    worst = max(worst, missed)
print(f"{gpu_name(device) or 'The CPU'} agrees with the oracle to {worst:.1e} of the distance travelled.")

some, problem = learners(options.seeds, options.width, "elu"), whole_job()
few = some[:CPU_SEEDS]
contenders = {
    f"torch engine on {device}": lambda: list(run_learners(some, problem, engine, device)),
    "one CPU core": lambda: list(run_learners(few, problem)),
}
if options.jax:
    import jax_td

    contenders[f"JAX on {jax.devices()[0].device_kind}"] = jax_td.prepare(some, problem, vmap=True, by_hand=True)
seconds = fastest(contenders, 2)
seconds["one CPU core"] *= len(some) / len(few)
print(f"{options.seeds} seeds, width {options.width}, {STEPS} steps with metrics (the core is timed on {len(few)}):")
for name, taken in seconds.items():
    print(f"  {name}: {taken:.2f} s, {seconds['one CPU core'] / taken:.2f} times the speed of one core")
