"""Time rules in a study against a hand-written `lax.scan` of the same steps, and against a loop of torch's autograd.

    python benchmarks/rule_speed.py

A study's time is that of a whole run of the race: drawing the network, the steps, and 11 checkpoints on 1,024 states.
The others only take the steps. Compiling is left out of all. It writes benchmarks/results/rules.csv. Linux only.
"""

import os
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

# Before any library sizes its thread pool.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ |= {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import torch
from workloads import DEPTH, GAMMA, PATH, fastest, oracle, rows_of, whole_job

from neural_td.core.scaling import ValueScaler
from neural_td.core.settings import Setting
from neural_td.engines import Problem
from neural_td.methods import method_of
from neural_td.methods.interface import PreparedProblem

STEPS, SLOW_STEPS, STEP_SIZE, RADIUS = 30_000, 300, 0.1, 3.0
# The paper's method as a rule, in a ball that binds, and the costliest shipped rule.
CASES = {"TD in a ball": ("neural_td.rules:TD", RADIUS), "TDRC": ("tdrc", None)}


@partial(jax.jit, static_argnums=0)
def by_hand(name: str, readout: Any, start: Any, rows: Any) -> Any:
    def value(params: Any, x: Any) -> Any:
        for weight in params:
            x = jax.nn.elu(weight @ x) * len(readout) ** -0.5
        return readout @ x

    def td(params: Any, row: Any) -> Any:
        state, reward, discount, following = row
        here, slopes = jax.value_and_grad(value)(params, state)
        step = STEP_SIZE * (reward + discount * value(params, following) - here)
        offsets = [w + step * g - w0 for w, g, w0 in zip(params, slopes, start, strict=True)]
        shrink = jnp.minimum(1, RADIUS / jnp.sqrt(sum(jnp.vdot(each, each) for each in offsets)))
        return [w0 + shrink * each for w0, each in zip(start, offsets, strict=True)], None

    def tdrc(carry: Any, row: Any) -> Any:
        (params, second), (state, reward, discount, following), both = carry, row, jax.value_and_grad(value)
        (here, slopes), (there, next_slopes), (h, h_slopes) = (
            both(params, state),
            both(params, following),
            both(second, state),
        )
        error, h = reward + discount * there - here, h - value(start, state)
        params = [
            w + STEP_SIZE * (error * g - discount * h * n) for w, g, n in zip(params, slopes, next_slopes, strict=True)
        ]
        second = [
            w + STEP_SIZE * ((error - h) * g - (w - w0)) for w, g, w0 in zip(second, h_slopes, start, strict=True)
        ]
        return (params, second), None

    return jax.lax.scan(tdrc, (start, start), rows)[0][0] if name == "TDRC" else jax.lax.scan(td, start, rows)[0]


def autograd_tdrc(network: Any, data: Any) -> None:
    net, second, start = (network.to_torch().float() for _ in range(3))
    weights, others = list(net.parameters()), list(second.parameters())
    for row in range(len(data)):
        state, following = (torch.tensor(each[row], dtype=torch.float32) for each in (data.states, data.next_states))
        here, there, h = net(state), net(following), second(state)
        slopes = [torch.autograd.grad(x, own) for x, own in ((here, weights), (there, weights), (h, others))]
        with torch.no_grad():
            discount = GAMMA * (not data.terminated[row])
            error, h = data.rewards[row] + discount * there - here, h - start(state)
            for w, v, w0, g, n, k in zip(weights, others, start.parameters(), *slopes, strict=True):
                w += STEP_SIZE * (error * g - discount * h * n)
                v += STEP_SIZE * ((error - h) * k - (v - w0))


def compare(name: str, width: int) -> dict[str, Any]:
    (method_name, radius), held_out = CASES[name], whole_job().held_out
    setting = Setting.of(
        **{"depth": DEPTH, "width": width, "activation": "elu", "scaling": "ntk", "method": method_name},
        **{"projection": "ball" if radius else "none", "radius": radius, "sampling": "markov", "first_seed": 0},
        **{"step_size": STEP_SIZE, "step_schedule": "constant", "seeds": 1, "gamma": GAMMA, "steps": STEPS},
        **{"log_every": STEPS // 10, "reward_scale": 1, "center_values": False},
        settings={"eta": 1.0, "beta": 1.0} if name == "TDRC" else {},
    )
    problem, method = Problem(PATH, GAMMA, setting.objective.checkpoints, held_out), method_of(setting)
    prepared = PreparedProblem(problem, held_out, ValueScaler(GAMMA), PATH.states[:0], PATH.terminated)
    learner = method.learner(setting, problem)
    data, few, net = rows_of(learner, STEPS), rows_of(learner, SLOW_STEPS), learner.network
    rows = [jnp.asarray(x) for x in (data.states, data.rewards, GAMMA * ~data.terminated, data.next_states)]
    contenders: dict[str, Any] = {
        "study": lambda: next(method.run([setting], prepared, "jax", "cpu")).outcome.offsets,
        "scan": lambda: jax.block_until_ready(by_hand(name, jnp.asarray(net.readout), net.to_jax()[1], rows)),
        "autograd": lambda: oracle.train(net, few, GAMMA, STEP_SIZE, learner.ball, torch.float32),
    }
    if name == "TDRC":
        contenders["autograd"] = lambda: autograd_tdrc(net, few)
    theirs = [np.asarray(w) - w0 for w, w0 in zip(contenders["scan"](), net.weights, strict=True)]
    assert oracle.distance(contenders["study"](), theirs) < 0.01 * RADIUS, "they must take the same steps"
    times = {key: 1e6 * x / (SLOW_STEPS if key == "autograd" else STEPS) for key, x in fastest(contenders, 4).items()}
    ratios = {
        "study_over_scan": times["study"] / times["scan"],
        "autograd_over_study": times["autograd"] / times["study"],
    }
    return {"rule": name, "width": width} | {f"{key}_us": x for key, x in times.items()} | ratios


if __name__ == "__main__":
    table = pd.DataFrame(compare(name, width) for name, width in product(CASES, (32, 64, 128)))
    table.to_csv(Path(__file__).parent / "results/rules.csv", index=False, float_format="%.4g")
    print(table.round(2).to_string(index=False))
