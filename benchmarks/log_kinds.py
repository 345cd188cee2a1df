"""Eight kinds of log, each with true values from rollouts of 200 states that are in no log.

A kind steps many hidden states at once under its own policy. Those that gymnasium has follow its equations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import gymnasium
import mujoco
import numpy as np
import pandas as pd
from numpy.random import Generator

GAMMA, ROWS, STATES = 0.99, 20_000, 200
Step = tuple[Any, Any, Any]  # the next hidden states, the rewards, and which of them terminate


@dataclass(frozen=True)
class Kind:
    """A task with its policy. `seen` maps hidden states to observations, and `rollouts` are run per true value."""

    start: Callable[[int, Generator], Any]
    step: Callable[[Any, Generator], Step]
    limit: int
    rollouts: int
    seen: Callable[[Any], Any] = lambda hidden: hidden


def cartpole(x: Any, rng: Generator) -> Step:
    """A step of CartPole with half of its actions random. Further columns are drifting noise that affects nothing."""
    _, speed, angle, spin = x[:, :4].T
    force = np.where(np.where(rng.random(len(x)) < 0.5, rng.random(len(x)) < 0.5, angle + 0.5 * spin > 0), 10.0, -10.0)
    push = (force + 0.05 * spin**2 * np.sin(angle)) / 1.1
    turn = (9.8 * np.sin(angle) - np.cos(angle) * push) / (0.5 * (4 / 3 - 0.1 * np.cos(angle) ** 2 / 1.1))
    y = x[:, :4] + 0.02 * np.c_[speed, push - 0.05 * turn * np.cos(angle) / 1.1, spin, turn]
    others = 0.9 * x[:, 4:] + 0.436 * rng.normal(size=x[:, 4:].shape)
    return np.c_[y, others], np.ones(len(x)), (np.abs(y[:, 0]) > 2.4) | (np.abs(y[:, 2]) > 0.2094)


def mountaincar(x: Any, rng: Generator) -> Step:
    speed = np.clip(x[:, 1] + np.where(x[:, 1] >= 0, 0.001, -0.001) - 0.0025 * np.cos(3 * x[:, 0]), -0.07, 0.07)
    place = np.clip(x[:, 0] + speed, -1.2, 0.6)
    return np.c_[place, np.where(place == -1.2, 0, speed)], -np.ones(len(x)), place >= 0.5


def pendulum(noise: float) -> Callable[[Any, Generator], Step]:
    """The step of Pendulum under a swing-up controller, with this much noise in its torque."""

    def step(x: Any, rng: Generator) -> Step:
        angle, spin = (x[:, 0] + np.pi) % (2 * np.pi) - np.pi, x[:, 1]
        pump = -np.sign(spin) * 2 * np.tanh(spin**2 / 2 + 15 * (np.cos(angle) - 1))
        torque = np.where(np.cos(angle) > 0.9, -10 * angle - 2 * spin, pump)
        torque = np.clip(np.clip(torque, -2, 2) + noise * rng.normal(size=len(x)), -2, 2)
        new_spin = np.clip(spin + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        return np.c_[angle + 0.05 * new_spin, new_spin], -cost, np.zeros(len(x), bool)

    return step


@cache
def _env(env_id: str) -> Any:
    return gymnasium.make(env_id).unwrapped


def _one_by_one(step: Callable[[Any, Generator], Step]) -> Callable[[Any, Generator], Step]:
    """Make a step of many states from a step of one."""
    return lambda x, rng: tuple(map(np.array, zip(*(step(each, rng) for each in x), strict=True)))


def acrobot(x: Any, rng: Generator) -> Step:
    env = _env("Acrobot-v1")
    env.state = x
    _, reward, ended, *_ = env.step(2 if x[3] > 0.3 * x[2] else 0)
    return env.state, reward, ended


def hopper(x: Any, rng: Generator) -> Step:
    """Hopper-v5 on MuJoCo itself, which is several times as fast as the env's step."""
    env, action = _env("Hopper-v5"), np.clip(-2 * x[3:6] - 0.1 * x[9:] + 0.7 * rng.normal(size=3), -1, 1)
    env.data.qpos[:], env.data.qvel[:], env.data.ctrl[:] = x[:6], x[6:], action
    mujoco.mj_step(env.model, env.data, env.frame_skip)
    y = np.concatenate([env.data.qpos, env.data.qvel])
    healthy = y[1] > 0.7 and abs(y[2]) < 0.2
    return y, healthy + (y[0] - x[0]) / env.dt - 1e-3 * action @ action, not healthy


@cache
def _lake() -> Any:
    """The three equally likely outcomes in each state of the slippery 8 × 8 lake, under the optimal policy."""
    moves, values = _env("FrozenLake8x8-v1").P, np.zeros(64)
    for _ in range(500):
        q = [
            [sum(p * (r + GAMMA * values[t] * (not over)) for p, t, r, over in moves[s][a]) for a in range(4)]
            for s in range(64)
        ]
        values = np.max(q, axis=1)
    return np.array([(moves[s][np.argmax(q[s])] * 3)[:3] for s in range(64)])


def lake(x: Any, rng: Generator) -> Step:
    _, following, reward, ended = _lake()[x[:, 0].astype(int), rng.integers(3, size=len(x))].T
    return following[:, None], reward, ended == 1


def _pole_start(others: int) -> Callable[[int, Generator], Any]:
    return lambda n, rng: np.c_[rng.uniform(-0.05, 0.05, (n, 4)), rng.normal(size=(n, others))]


def _swing_start(n: int, rng: Generator) -> Any:
    return rng.uniform(-1, 1, (n, 2)) * [np.pi, 1]


def _angles(count: int) -> Callable[[Any], Any]:
    return lambda x: np.c_[np.cos(x[:, :count]), np.sin(x[:, :count]), x[:, count:]]


KINDS = {
    "CartPole, noisy": Kind(_pole_start(0), cartpole, 500, 200),
    "CartPole, 56 idle features": Kind(_pole_start(56), cartpole, 500, 150),
    "Hopper, noisy": Kind(
        lambda n, rng: np.r_[0, 1.25, np.zeros(10)] + rng.uniform(-0.005, 0.005, (n, 12)),
        _one_by_one(hopper),
        1000,
        80,
        lambda x: np.c_[x[:, 1:6], np.clip(x[:, 6:], -10, 10)],
    ),
    "FrozenLake, sparse": Kind(lambda n, rng: np.zeros((n, 1)), lake, 200, 1000, lambda x: 1.0 * (x == np.arange(64))),
    "Pendulum, noisy": Kind(_swing_start, pendulum(1.0), 200, 100, _angles(1)),
    "Pendulum": Kind(_swing_start, pendulum(0.0), 200, 1, _angles(1)),
    "MountainCar": Kind(lambda n, rng: np.c_[rng.uniform(-0.6, -0.4, n), np.zeros(n)], mountaincar, 200, 1),
    "Acrobot": Kind(lambda n, rng: rng.uniform(-0.1, 0.1, (n, 4)), _one_by_one(acrobot), 500, 1, _angles(2)),
}


def _episodes(kind: Kind, rows: int, rng: Generator) -> pd.DataFrame:
    """Run whole episodes until they have `rows` rows, and return their hidden states and rewards."""
    parts: list[Any] = []
    while len(parts) < rows:
        x = kind.start(1, rng)
        for t in range(kind.limit):
            y, reward, ended = kind.step(x, rng)
            parts.append((x[0], reward[0], y[0], ended[0], t == kind.limit - 1))
            if ended[0]:
                break
            x = y
    return pd.DataFrame(parts, columns=["obs", "reward", "next_obs", "terminated", "truncated"])


def log_of(name: str, seed: int) -> pd.DataFrame:
    """A log of this kind: whole episodes, with `ROWS` rows or a few more."""
    kind = KINDS[name]
    table = _episodes(kind, ROWS, np.random.default_rng([0, seed]))
    return table.assign(**{key: list(kind.seen(np.stack(table[key]))) for key in ("obs", "next_obs")})


def _returns(kind: Kind, hidden: Any, rollouts: int, rng: Generator) -> Any:
    """Discounted returns from these hidden states, indexed [state, rollout]."""
    x, total = np.repeat(hidden, rollouts, axis=0), np.zeros(len(hidden) * rollouts)
    running = np.arange(len(x))
    for t in range(900):
        x, reward, ended = kind.step(x, rng)
        total[running] += GAMMA**t * reward
        x, running = x[~ended], running[~ended]
        if not len(x):
            break
    return total.reshape(-1, rollouts)


@dataclass(frozen=True)
class Truth:
    """Monte Carlo estimates of the true values of some states, and of the policy's value."""

    states: Any
    values: Any
    variance: float  # that the rollouts' own noise adds to a squared error
    start_value: float
    start_error: float  # its standard error

    def error(self, values: Any) -> float:
        """The RMS error of these values, less the rollouts' own noise."""
        return float(np.sqrt(max(np.mean((values - self.values) ** 2) - self.variance, 0)))


def truth_of(name: str, seed: int, states: int = STATES) -> Truth:
    """Estimate the true values by rollouts from states that are in no log."""
    kind, rng = KINDS[name], np.random.default_rng([1, seed])
    hidden = np.stack(_episodes(kind, ROWS, rng)["obs"].sample(states, random_state=rng))
    returns = _returns(kind, hidden, kind.rollouts, rng)
    variance = returns.var(axis=1, ddof=1).mean() / kind.rollouts if kind.rollouts > 1 else 0.0
    starts = _returns(kind, kind.start(max(500, 20 * kind.rollouts), rng), 1, rng)
    return Truth(kind.seen(hidden), returns.mean(axis=1), variance, starts.mean(), starts.std() / len(starts) ** 0.5)
