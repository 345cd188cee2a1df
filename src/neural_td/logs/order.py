"""Put a log's rows in the order of time, as its ids, steps and next states give it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.logs.flags import MOST, NEARLY_ALL, SEVERAL, after, before, changes, count_in_run, share
from neural_td.logs.names import ENDS
from neural_td.logs.rows import Rows

MOST_ENVS, ROWS_TRIED = 1024, 2000


@dataclass(eq=False)
class Order:
    """The rows in the order of time, and what the log states of each."""

    rows: Indices  # the row's index in the input
    envs: Indices
    episodes: Indices  # all 0 in a log without ids
    steps_restart: bool  # whether the steps count within each episode, and not through the whole log


def leads_into(next_states: Floats, rows: Indices | slice, states: Floats, following: Indices | slice) -> Flags:
    """Whether the next state of each of `rows` equals, up to rounding, the state of its row in `following`."""
    same = np.True_
    for there, here in zip(next_states.T, states.T, strict=True):
        same = same & np.isclose(here[following], there[rows], rtol=1e-6, atol=1e-6 * np.ptp(here))
    return np.asarray(same)


def state_hashes(states: Floats) -> Floats:
    """A hash of each state, as a float. States that are equal in float32 have the same hash, and zeros have 0."""
    total, rng = np.zeros(len(states)), np.random.default_rng(0)
    for column in states.T:
        total += rng.uniform(1, 2) * column.astype(np.float32).astype(np.float64)
    return total


def end_flags(arrays: dict[str, Any]) -> Flags:
    """Flag the rows at which any column marks an end."""
    return np.any([np.zeros(len(arrays["obs"]), bool), *(arrays[role] for role in ENDS if role in arrays)], axis=0)


def first_step(steps: Floats) -> float:
    """The number of an episode's first step: the log's lowest, or 1 if all are higher."""
    return min(float(np.nanmin(steps)), 1)


def _lag_of_next_states(rows: Rows, usable: Flags) -> int:
    """How many rows on a row's next state comes: 1 as a rule, N if N environments wrote in turn, -1 if backwards."""
    here, there = (state_hashes(rows.arrays[role][: ROWS_TRIED + MOST_ENVS]) for role in ("obs", "next_obs"))
    tried = np.flatnonzero((usable & ~end_flags(rows.arrays))[:ROWS_TRIED])
    lags = [1, -1, *range(2, min(MOST_ENVS, len(here) // 4) + 1)]
    shares = np.zeros(len(lags))
    for i, lag in enumerate(lags):
        inside = tried[(tried + lag >= 0) & (tried + lag < len(here))]
        linked, moving = here[inside + lag] == there[inside], here[inside] != there[inside]
        if moving.sum() >= SEVERAL:  # rows at rest fit many lags, and a few that move may fit one by chance
            shares[i] = min(linked.mean(), linked[moving].mean())
        if shares[0] >= 0.95:
            return 1
    needed = 0.98 if "episode" in rows.arrays else MOST  # ids give an order of their own
    return lags[np.argmax(shares >= 0.95 * shares.max())] if shares.max() >= needed else 1


def _refuse_n_step_rows(rows: Rows, lag: int) -> None:
    """Refuse a log whose next states lie `lag` steps on in one episode, and not in the rows of `lag` environments."""
    arrays, ends = rows.arrays, end_flags(rows.arrays)
    here, there = state_hashes(arrays["obs"]), state_hashes(arrays["next_obs"])
    last_ends, choices = ends & ~before(ends), {}
    if "episode" in arrays and "step" in arrays:
        next_step = ~changes(arrays["episode"]) & np.r_[np.diff(arrays["step"]) == 1, False]
        n_step = share(next_step, ~ends) > MOST
    else:  # the last rows of an n-step episode lead from different states into the same final state
        n_step = last_ends.sum() >= SEVERAL and share(after(ends & changes(here) & ~changes(there)), last_ends) > MOST
        choices[f"If {lag} environments wrote their rows in turn"] = {"env": f"turns:{lag}"}
    if n_step:
        if share(after(ends), last_ends) < 0.5:  # the flags are those of one step
            choices["If each reward is that of one step"] = {"next_obs": "none"}
        problem = f"each next state is the state {lag} steps on, as in {lag}-step transitions. Give rows of one step."
        raise rows.layout.unsettled(problem, choices)


def environments(rows: Rows, usable: Flags) -> tuple[Indices, bool]:
    """Which parallel environment wrote each row, and whether the rows run newest first."""
    layout, position = rows.layout, np.arange(len(rows))
    backwards = layout.says("step", "reversed")
    if turns := layout.number("env", "turns"):
        return position % turns, backwards
    envs = rows.places["env"].to_numpy() if "env" in rows.places else rows.arrays.get("env", 0 * position)
    if backwards or np.ptp(envs) or "next_obs" not in rows.arrays:
        return envs, backwards
    if (lag := _lag_of_next_states(rows, usable)) > 1:
        _refuse_n_step_rows(rows, lag)
    if lag > 1 and "episode" in rows.arrays:  # episodes may run side by side in no fixed turn
        ids, ends = rows.arrays["episode"], end_flags(rows.arrays) | ~usable
        inside = ~ends[:-lag] & ~np.r_[np.zeros(lag, bool), ends][: -2 * lag]
        in_several_envs = pd.Series(position % lag).groupby(ids).nunique() > 1  # unless each numbers its own
        if (ids[:-lag] != ids[lag:])[inside].any() or 0 < in_several_envs.mean() < 0.5:
            lag = 1
    return position % abs(lag), lag == -1


def _sorted_by_step(rows: Rows, order: Indices, envs: Indices, ids: Indices) -> Indices:
    """Sort rows by their steps, if those count on evenly and none comes twice: in the log, or else in an episode."""
    steps = rows.arrays["step"][order]
    if len(steps) < 2:
        return order
    if (
        np.mean(np.diff(steps) == 1) > NEARLY_ALL
        and share(np.r_[np.diff(steps) == 1, False], changes(ids[order])) > MOST
    ):
        return order  # they count on through the episodes, as the rows of a rollout do, and may start again anywhere
    files = pd.factorize(rows.places["file"])[0][order] if "file" in rows.places else 0
    for groups in (envs[order], pd.factorize(ids[order])[0], pd.factorize(files * len(ids) + ids[order])[0]):
        by_step = np.lexsort((steps, groups))
        gaps = np.diff(steps[by_step])[np.diff(groups[by_step]) == 0]
        if len(gaps) and (gaps > 0).all() and np.isclose(gaps, np.median(gaps), rtol=0.01).mean() >= 0.5:
            return order[by_step]
    if np.mean(np.diff(steps) < 0) > 2 * np.mean(np.diff(steps) > 0) and not rows.layout.says("step", "reversed"):
        return order[::-1]
    return order


def _links(rows: Rows, ids: Indices, order: Indices) -> int:
    """How many of the first rows lead into the following row with their id, in some order."""
    order = order[np.argsort(ids[order], kind="stable")][:100_000]
    return int(leads_into(rows.arrays["next_obs"], order[:-1], rows.arrays["obs"], order[1:]).sum())


def _steps_restart(steps: Floats, envs: Indices, ids: Indices | None, ends: Flags) -> bool:
    """Whether steps count within each episode. If not, they count on from one episode into the next."""
    gaps, inner = np.r_[np.diff(steps), 0], np.r_[np.diff(envs) == 0, False]
    if share(gaps < 0, inner & ~ends if ids is None else ~changes(ids)) > MOST:
        return False  # they count down, or count no steps
    if ids is None:
        restarts = np.sum((gaps < 0) & inner)
        return share(gaps > 0, ends & inner) <= 0.5 or restarts >= np.sum(ends & ~after(ends)) / 2
    firsts = pd.Series(steps).groupby(ids, sort=False).min().to_numpy()
    begin_late, rises = np.mean(firsts > first_step(steps)) > 0.5, np.diff(firsts)
    ever_later = begin_late and np.sum(rises > 0) > 4 * np.sum(rises < 0)
    return not ever_later and share(gaps == 1, changes(ids) & inner) <= NEARLY_ALL


def _new_uses(rows: Rows, order: Indices, ids: Indices, earlier: Indices, later: Indices) -> Flags:
    """Flag the rows `later` that use their id for a new episode, in a log whose steps do not show that.

    Each of `earlier` is the last row before it with the same id.
    """
    layout, ends, comes_back = rows.layout, end_flags(rows.arrays)[order], later > earlier + 1
    over = count_in_run(ends[earlier], changes(ids[earlier])) + ends[earlier] > 0
    if "this:" in layout.prefixes["episode"] or not comes_back.any():
        return np.zeros_like(over)
    in_blocks, linked = share(comes_back, ~over) < 0.25, None
    if "next_obs" in rows.arrays:
        linked = leads_into(rows.arrays["next_obs"], order[earlier], rows.arrays["obs"], order[later])
    if in_blocks:  # each id comes back for a new episode, or else each for the rest of an episode that had not ended
        reused = (comes_back & over).any() or (linked is not None and share(linked, comes_back) < NEARLY_ALL)
        unclear = not reused and linked is None and not ends.any()
        found = comes_back & (reused or unclear)
    elif linked is not None and share(linked, ~over) < MOST:  # the ids of shuffled rows state no order
        return np.zeros_like(over)
    else:  # a new run begins only when the episodes of the last one are over
        found = comes_back & ends[earlier]
        first = later[found].min(initial=len(ids))
        unclear = share(~found, (earlier < first) & (later >= first)) > 0.5
    if unclear and "reused:" not in layout.prefixes["episode"]:
        name, place = layout.names[layout.roles["episode"]], rows.place(int(order[later[found].min()]))
        choices = {"If a new episode uses that id again": {"episode": f"reused:{name}"}}
        choices["If each id is one episode, which is over at its first end flag"] = {"episode": f"this:{name}"}
        choices["If the rows are shuffled, and a column counts the steps"] = {"step": "NAME"}
        raise layout.unsettled(f"an id in column {name} comes back after other episodes' rows ({place}).", choices)
    return found


def _episodes(rows: Rows, order: Indices, ids: Indices, steps_restart: bool) -> Indices:
    """Number the episodes in the order of their first rows. Runs that were joined may use the same ids."""
    by_id = np.argsort(ids, kind="stable")
    repeated = np.diff(ids[by_id]) == 0
    earlier, later = by_id[:-1][repeated], by_id[1:][repeated]
    if not len(later):
        return pd.factorize(ids)[0]
    if steps_restart:
        steps, comes_back = rows.arrays["step"][order], later > earlier + 1
        gaps, is_first = steps[later] - steps[earlier], steps[later] <= first_step(steps)
        new_use = np.where(comes_back, (gaps < 0) | ((gaps == 0) & is_first), (gaps < 0) & is_first)
    else:
        new_use = _new_uses(rows, order, ids, earlier, later)
    if not steps_restart and "reused:" not in rows.layout.prefixes["episode"]:
        # The first id that is used again begins a new run, in which even an unfinished episode's id is new.
        run_starts = [0]
        for row, previous in sorted(zip(later[new_use], earlier[new_use], strict=True)):
            if previous >= run_starts[-1]:
                run_starts.append(row)
        new_use = np.searchsorted(run_starts, later, "right") > np.searchsorted(run_starts, earlier, "right")
    begins = np.ones(len(ids), bool)
    begins[later] = new_use
    numbers = np.empty_like(ids)
    numbers[by_id] = np.cumsum(begins[by_id])
    return pd.factorize(numbers)[0]


def order_of(rows: Rows, usable: Flags, envs: Indices, backwards: bool) -> Order:
    """Order the usable rows by environment, episode and step. Where the log states no order, the input's stays."""
    arrays = rows.arrays
    order: Indices = np.flatnonzero(usable)[:: -1 if backwards else 1]
    order, ids, steps_restart = order[np.argsort(envs[order], kind="stable")], envs, False
    if "episode" in arrays:
        for role in {"episode", "policy"} & set(arrays):
            ids = pd.factorize(ids * (arrays[role].max() + 1) + arrays[role])[0]
    if "step" in arrays:
        orders = [_sorted_by_step(rows, order, envs, ids), order]
        # A column such as `t` may count down, or count something else. The next states then overrule it.
        order = max(orders, key=partial(_links, rows, ids)) if "next_obs" in arrays else orders[0]
        stated = ids[order] if "episode" in arrays else None
        steps_restart = _steps_restart(arrays["step"][order], envs[order], stated, end_flags(arrays)[order])
    episodes = _episodes(rows, order, ids[order], steps_restart) if "episode" in arrays else 0 * order
    by_episode = np.argsort(episodes, kind="stable")
    return Order(order[by_episode], envs[order][by_episode], episodes[by_episode], steps_restart)
