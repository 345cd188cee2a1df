"""Logs with known values."""

import numpy as np
import pandas as pd


def walk(episodes, seed=0, one_hot=False):
    """The five-state random walk, whose values at γ = 1 are 1/6 … 5/6."""
    rng, rows = np.random.default_rng(seed), []
    for episode in range(episodes):
        state = 2
        while 0 <= state <= 4:
            following = state + 2 * int(rng.integers(2)) - 1
            rows.append((state, following, episode))
            state = following
    here, there, episode = np.array(rows).T
    code = (lambda s: 1.0 * (s[:, None] == np.arange(5))) if one_hot else (lambda s: s[:, None] / 2)
    columns = {f"{side}obs_{i}": x for side, s in [("", here), ("next_", there)] for i, x in enumerate(code(s).T)}
    ended = {"reward": 1.0 * (there == 5), "terminated": (there < 0) | (there > 4), "episode": episode}
    return pd.DataFrame(columns | ended)


def endless(episodes, length, seed=0):
    """Like a solved CartPole: a reward of 1 at every step, until a time limit. One feature is constant."""
    x = np.random.default_rng(seed).normal(size=(episodes, length + 1))
    columns = {"obs_0": x[:, :-1].ravel(), "next_obs_0": x[:, 1:].ravel(), "obs_1": 7.0, "next_obs_1": 7.0}
    flags = {"terminated": False, "truncated": np.arange(episodes * length) % length == length - 1}
    return pd.DataFrame(columns | {"reward": 1.0} | flags)


def drift(episodes, seed=0):
    """x moves a fifth of the way to 1, and is its own reward, until a time limit. `drift_values` are its values."""
    start = np.random.default_rng(seed).uniform(0, 0.1, (episodes, 1))
    x = 1 - (1 - start) * 0.8 ** np.arange(31)
    columns = {"obs_0": x[:, :-1].ravel(), "reward": x[:, :-1].ravel(), "next_obs_0": x[:, 1:].ravel()}
    return pd.DataFrame(columns | {"terminated": False, "truncated": np.arange(30 * episodes) % 30 == 29})


def drift_values(x, gamma):
    return 1 / (1 - gamma) - (1 - x) / (1 - 0.8 * gamma)


# For each: the discount, the chance that a step terminates, the time limit, and the noise of a reward.
CHAINS = {
    "terminating": (0.95, 0.08, 10_000, 0.0),
    "noisy": (1.0, 0.1, 10_000, 2.0),
    "time-limited": (0.95, 0.0, 15, 0.5),
    "long": (0.8, 0.0, 60, 1.0),
    "both": (0.98, 0.04, 20, 0.5),
}


def chain(kind, episodes, seed, size=6):
    """A random chain's log, its discount, its policy's exact value, and the least standard error that a log of
    this size allows: that of the tabular model's estimate, which is the efficient one."""
    gamma, stop, limit, noise = CHAINS[kind]
    rng = np.random.default_rng([seed, list(CHAINS).index(kind)])
    moves, first = rng.dirichlet(np.full(size, 0.4), size), rng.dirichlet(np.ones(size))
    stops, rewards, places = rng.uniform(0.2, 1.8, size) * stop, rng.normal(1, 1, size), rng.normal(size=(size, 2))
    future = np.linalg.inv(np.eye(size) - gamma * (1 - stops)[:, None] * moves)
    values, rows, moved = future @ rewards, [], moves.cumsum(axis=1)
    for _ in range(episodes):
        state = rng.choice(size, p=first)
        for step in range(limit):
            following, ended = np.searchsorted(moved[state, :-1], rng.random()), rng.random() < stops[state]
            rows.append((state, rewards[state] + noise * rng.normal(), following, ended, step == limit - 1))
            if ended:
                break
            state = following
    table = pd.DataFrame(rows, columns=["obs", "reward", "next_obs", "terminated", "truncated"])
    visits = np.maximum(np.bincount(table["obs"], minlength=size), 1)
    spread = noise**2 + gamma**2 * ((1 - stops) * (moves @ values**2) - ((1 - stops) * (moves @ values)) ** 2)
    variance = (first @ values**2 - (first @ values) ** 2) / episodes + (first @ future) ** 2 @ (spread / visits)
    table = table.assign(obs=list(places[table["obs"]]), next_obs=list(places[table["next_obs"]]))
    return table, gamma, first @ values, variance**0.5
