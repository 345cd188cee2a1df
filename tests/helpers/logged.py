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


def _episodes(count, start, step, limit=10_000):
    """A log of `count` episodes. `step` gives a state's next state, its reward and whether the task ends."""
    rows = []
    for episode in range(count):
        state = start()
        for t in range(limit):
            following, reward, over = step(state)
            rows.append((episode, t, state, reward, following, bool(over), t == limit - 1 and not over))
            if over:
                break
            state = following
    return pd.DataFrame(rows, columns=["episode", "step", "obs", "reward", "next_obs", "terminated", "truncated"])


def _circling(rng, stop, jackpot, limit, gamma):
    """Smooth motion on a circle. Only the ends are random, or only a rare reward, so every state is worth the same."""
    turn = np.array([[np.cos(0.1), -np.sin(0.1)], [np.sin(0.1), np.cos(0.1)]])

    def start():
        return np.array([np.cos(angle := rng.uniform(0, 2 * np.pi)), np.sin(angle)])

    def step(x):
        return turn @ x, (rng.random() < jackpot) / jackpot, rng.random() < stop

    table = _episodes(150, start, step, limit)
    return table, gamma, np.full(len(table), 1 / (1 - gamma * (1 - stop)))


def _wandering(rng):
    """A state that wanders about 0, and is its own reward, with much noise."""
    table = _episodes(
        100, rng.normal, lambda x: (0.8 * x + 0.6 * rng.normal(), x + 2 * rng.normal(), rng.random() < 0.1)
    )
    return table, 0.9, table["obs"].to_numpy() / (1 - 0.9 * 0.9 * 0.8)


def _funnel(rng):
    """Three pages, each of which loses 40% of its visitors. Passing the last one pays 10."""

    def step(page):
        return (page, 0.0, True) if rng.random() < 0.4 else (page + 1, 10.0 * (page == 2), page == 2)

    table = _episodes(1000, lambda: 0, step)
    return table, 1.0, 10 * 0.6 ** (3 - table["obs"].to_numpy())


def _waiting(rng):
    """Four levels, each of which pays 1. Passing the first, the state of zeros, takes far longer than the others."""
    chances, values = [0.1, 0.7, 0.7, 0.7], np.zeros(5)
    for level, chance in reversed(list(enumerate(chances))):
        values[level] = chance * (1 + 0.9 * values[level + 1]) / (1 - 0.9 * (1 - chance))

    def step(level):
        passed = rng.random() < chances[level]
        return level + passed, 1.0 * passed, passed and level == 3

    table = _episodes(200, lambda: 0, step)
    return table, 0.9, values[table["obs"]]


# Given a generator, each gives a log of a noisy task, its discount, and the true value of each row's state.
NOISY = {
    "random ends": lambda rng: _circling(rng, 0.04, 1, 10_000, 0.99),
    "rare rewards": lambda rng: _circling(rng, 0, 0.04, 30, 0.9),
    "wandering": _wandering,
    "funnel": _funnel,
    "waiting": _waiting,
}
