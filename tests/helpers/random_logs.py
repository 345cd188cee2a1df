"""Clean logs of random tasks, in every form in which a logger may write them."""

from itertools import product

import numpy as np
import pandas as pd

KINDS = ("discrete", "one-hot", "zero", "resting", "continuous")
IDS = ((), ("episode",), ("step",), ("episode", "step"), ("is_first",))
# "Joined" is two runs that each number their episodes from 0. Side by side, episodes write their rows in turn.
LAYOUTS = ("in order", "joined", "side by side", "side by side, joined", "by environment", "shuffled")


def _finite_task(kind, rng):
    """A chain of a few states. In the kinds `zero` and `resting`, episodes often start and stay in a state of zeros."""
    size = int(rng.integers(2, 9))
    moves, first = rng.dirichlet(np.full(size, 0.3), size), rng.dirichlet(np.full(size, 0.3))
    stops = rng.uniform(0, rng.choice([0.1, 0.3, 0.9]), size)
    rewards = rng.normal(size=size).round(1) * (rng.random(size) < rng.choice([0.3, 1]))
    codes = np.eye(size) if kind == "one-hot" else np.arange(size)[:, None] * 1.0
    if kind in ("zero", "resting"):
        stay = rng.uniform(0.5, 0.95) * (np.ones(size) if kind == "resting" else np.eye(size)[0])
        moves, rewards[0] = np.diag(stay) + (1 - stay)[:, None] * moves, 0
        first = np.eye(size)[0] if rng.random() < 0.6 else first
    at_the_end, cumulative = rng.choice(["moves", "stays", "zeros"]), moves.cumsum(axis=1)[:, :-1]

    def step(state):
        following, over = np.searchsorted(cumulative[state], rng.random()), rng.random() < stops[state]
        final = {"moves": codes[following], "stays": codes[state], "zeros": 0 * codes[0]}[at_the_end]
        return following, final if over else codes[following], rewards[state], over

    return lambda: rng.choice(size, p=first), step, codes.__getitem__


def _continuous_task(rng):
    """A state that drifts, and ends at random or at a wall. It may start at the origin, and may rest there."""
    size, memory, noise = int(rng.integers(1, 5)), rng.choice([0, 0.8, 1]), rng.choice([0.03, 0.3])
    spread, drift, stop = rng.choice([0, 0.1, 1]), rng.choice([0, 0.1]), rng.choice([0, 0.05, 0.4])
    wall, floor, sparse = rng.choice([0.8, np.inf]), rng.choice([0, -np.inf]), rng.random() < 0.4

    def step(x):
        following = np.maximum(memory * x + drift + noise * rng.normal(size=size), floor)
        over = following[0] > wall or rng.random() < stop
        return following, following, float(over) if sparse else 1 + x[0], over

    return lambda: np.maximum(spread * rng.normal(size=size), floor), step, lambda x: x


def clean_runs(kind, seed):
    """Two runs of a random task, as one table. Half of the time, each run stops within its last episode."""
    rng, rows = np.random.default_rng([KINDS.index(kind), seed]), []
    start, step, seen = _continuous_task(rng) if kind == "continuous" else _finite_task(kind, rng)
    limit, unfinished = int(rng.integers(5, 25)), rng.random() < 0.5
    for run in range(2):
        for episode in range(count := int(rng.integers(15, 40))):
            state, stop = start(), rng.integers(1, limit) if unfinished and episode == count - 1 else limit
            for t in range(stop):
                following, next_obs, reward, over = step(state)
                cut_off = t == stop - 1 and not over
                rows.append((run, episode, t, seen(state), reward, next_obs, over, cut_off and stop == limit, cut_off))
                state = following
                if over:
                    break
    names = ["run", "episode", "step", "obs", "reward", "next_obs", "terminated", "truncated", "cut_off"]
    table = pd.DataFrame(rows, columns=names)
    return table.assign(is_first=table["step"] == 0, real=True, truly_terminated=table["terminated"])


def laid_out(table, layout):
    """The rows in one of the `LAYOUTS`."""
    if "joined" not in layout:
        table = table[table["run"] == 1]
    if layout.startswith("side by side"):
        table = table.assign(batch=table["episode"] // 8).sort_values(["run", "batch", "step"], kind="stable")
    if layout == "by environment":
        table = table.assign(env=table["episode"] % 3, episode=table["episode"] // 3)
        table = table.iloc[np.argsort(table.groupby("env").cumcount().to_numpy(), kind="stable")]
    return (table.sample(frac=1, random_state=0) if layout == "shuffled" else table).reset_index(drop=True)


def clean_forms(table):
    """Yield each layout of a table with each choice of columns that states its episodes in that layout."""
    for layout in LAYOUTS:
        rows = laid_out(table, layout)
        needed = {"episode", "step"} if layout == "shuffled" else {"episode"} if "side" in layout else set()
        # Without ids, only a break in the next states can state the seam after a run that stops within an episode.
        last, first = table[table["run"] == 0].iloc[-1], table[table["run"] == 1].iloc[0]
        seam = layout == "joined" and last["cut_off"] and not last["truncated"]
        chain_breaks = (last["next_obs"] != first["obs"]).any()
        for following, ids in product((True, False), IDS):
            if needed <= set(ids) and (ids or not seam or (following and chain_breaks)):
                yield layout, rows, (following, ids)
