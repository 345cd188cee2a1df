"""The test transitions of a task with their true values, and the files that those come from.

Beside a split's episodes, `<split>_truth.npz` holds one of the `_FORMS`. Without it, as in a log and in formats 1 and
2, a state's true value is the one return that followed it. A published race has the form `fixed`, and no episodes.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.core.moves import Moves, solved_values
from neural_td.core.transitions import Transitions, rows_of
from neural_td.errors import DataError
from neural_td.files import read_json
from neural_td.pipeline.artifacts import load_arrays, save_arrays
from neural_td.pipeline.store import RECORD
from neural_td.tasks.episodes import Episodes, horizon

# The kinds of truth, as the tables name them.
EXACT, ROLLOUT, REPEATED, SINGLE, LOGGED, NONE = (
    "exact", "rollout", "repeated returns", "single return", "logged return", "none",
)  # fmt: skip
# Figures show learned and true values on this many held-out rows, from the first on.
SHOWN_ROWS = 2000
# A table with more moves than this, or more numbers in their states, is tested on a sample of each state's moves.
_MOST_MOVES, _MOST_ENTRIES = 40_000, 10_000_000
# The fields of `Truth` that the form `fixed` stores beside its rows.
_FIXED = ("kind", "weights", "values", "next_values", "error", "noise", "next_noise", "is_finite")


@dataclass(frozen=True, eq=False)
class Truth:
    """Weighted test transitions, with the true values of their states and next states, in the task's units.

    Attributes:
        error: How large a value error the truth itself can hide. See docs/true-values.md.
        noise: The variance of each of `values`, where it is known and so can be subtracted.
        is_finite: Whether the rows are a finite problem's moves, each with its exact weight.
        shown: The rows of the split's episodes that figures show. `shown_values` are their true values.
    """

    kind: str
    rows: Transitions
    weights: Floats
    values: Floats
    next_values: Floats
    error: float = 0.0
    noise: Any = 0.0
    next_noise: Any = 0.0
    is_finite: bool = False
    shown: Indices = field(default_factory=lambda: np.zeros(0, int))
    shown_values: Floats = field(default_factory=lambda: np.zeros(0))


def _file(folder: Path, split: str) -> Path:
    return folder / f"{split}_truth.npz"


def _save(folder: Path, split: str, form: str, rows: Transitions | None = None, **arrays: Any) -> None:
    columns = {} if rows is None else {f"rows_{name}": each for name, each in rows_of(rows, slice(None)).items()}
    save_arrays(_file(folder, split), {"form": form}, **columns, **arrays)


def remove(folder: Path, split: str) -> None:
    """Remove a split's stored true values, if there are any."""
    _file(folder, split).unlink(missing_ok=True)


def _stored_rows(stored: dict[str, Any], rows: Any = slice(None)) -> Transitions:
    return Transitions(**{name[5:]: each[rows] for name, each in stored.items() if name.startswith("rows_")})


def _cut_off(discounts_left: Floats, rewards: Floats, gamma: float) -> float:
    """The most that returns lack for being cut off, if later rewards are no larger than any that was seen."""
    return float(discounts_left.max() * np.abs(rewards).max() / (1 - gamma))


def save_table(folder: Path, split: str, moves: Moves, features: Floats, visits: Floats, shown: Indices) -> None:
    """Store a finite problem. `visits` weights its states, and `shown` numbers those of the split's episodes."""
    weights: Floats = visits[moves.source] * moves.chances
    tested = np.flatnonzero(weights > 0)
    if len(tested) > (most := min(_MOST_MOVES, _MOST_ENTRIES // features.shape[1])):
        rng, quota = np.random.default_rng(0), max(1, most // moves.size)
        own = (np.flatnonzero(moves.source == state) for state in np.flatnonzero(visits))
        tested = np.concatenate([rng.choice(x, quota, p=moves.chances[x] / moves.chances[x].sum()) for x in own])
        weights = visits[moves.source]
    columns = {name: getattr(moves, name)[tested] for name in ("source", "target", "rewards", "terminated")}
    model = {"continuing": moves.continuing, "expected_rewards": moves.expected_rewards, "features": features}
    _save(folder, split, "table", None, weights=weights[tested], shown=shown[:SHOWN_ROWS], **columns, **model)


def _from_table(stored: dict[str, Any], gamma: float, most: int, episodes: Episodes) -> Truth:
    values, features = solved_values(stored["continuing"], stored["expected_rewards"], gamma), stored["features"]
    source, target, terminated = stored["source"], stored["target"], stored["terminated"]
    rows = Transitions(features[source], stored["rewards"], features[target], terminated)
    truth = Truth(EXACT, rows, stored["weights"], values[source], values[target] * ~terminated, is_finite=True)
    return replace(truth, shown=np.arange(len(stored["shown"])), shown_values=values[stored["shown"]])


def save_formula(folder: Path, split: str, rows: Transitions, gammas: list[float], values: dict[str, Any]) -> None:
    """Store test rows with a problem's own values: `values`, `next_values` and `shown_values`, a row for each γ."""
    _save(folder, split, "formula", rows, gammas=np.array(gammas), **values)


def _from_formula(stored: dict[str, Any], gamma: float, most: int, episodes: Episodes) -> Truth:
    """Off-policy rows count by their ratios, so that a Bellman error is the target policy's."""
    at, rows = stored["gammas"].tolist().index(gamma), _stored_rows(stored, slice(most))
    truth = Truth(EXACT, rows, rows.ratios, stored["values"][at, :most], stored["next_values"][at, :most])
    return replace(truth, shown=np.arange(stored["shown_values"].shape[1]), shown_values=stored["shown_values"][at])


def save_repeats(folder: Path, split: str, rows: Transitions, paths: list[list[Any]], from_state: int) -> None:
    """Store test rows, each with `from_state` independent rollouts from its state and then some from its next state."""
    shape, every = (len(paths), -1), [each for own in paths for each in own]
    arrays = {
        "rewards": np.concatenate([each.rewards for each in every]),
        "lengths": np.reshape([len(each.rewards) for each in every], shape),
        "complete": np.reshape([each.complete for each in every], shape),
    }
    _save(folder, split, "repeats", rows, from_state=from_state, **arrays)


def _from_repeats(stored: dict[str, Any], gamma: float, most: int, episodes: Episodes) -> Truth:
    """Take the mean of each state's k returns, whose variance is their sample variance ÷ k.

    For the exact V*, a state's corrected squared error then has mean 0, and variance 2k/(k - 1) times that variance
    squared. `error` is the value error at two standard errors of the mean over states.
    """
    lengths, count = stored["lengths"], int(stored["from_state"])
    owner = np.repeat(np.arange(lengths.size), lengths.ravel())
    steps = np.arange(len(owner)) - (np.cumsum(lengths) - lengths.ravel())[owner]
    returns = np.bincount(owner, stored["rewards"] * gamma**steps, lengths.size).reshape(lengths.shape)
    known = np.flatnonzero((stored["complete"] | (lengths >= horizon(gamma))).all(axis=1))[:most]
    one_return = _from_one_return({}, gamma, most, episodes)
    if not len(known):
        return one_return
    here, there = returns[known, :count], returns[known, count:]
    cut_off = _cut_off(gamma ** lengths[known] * ~stored["complete"][known], stored["rewards"], gamma)
    truth = Truth(ROLLOUT, _stored_rows(stored, known), np.ones(len(known)), here.mean(1), there.mean(1), cut_off)
    if count > 1:
        noise, next_noise = (each.var(axis=1, ddof=1) / each.shape[1] for each in (here, there))
        standard_error = np.sqrt(2 * count / (count - 1) * np.sum(noise**2)) / len(known)
        truth = replace(truth, kind=REPEATED, noise=noise, next_noise=next_noise)
        truth = replace(truth, error=float(np.sqrt(2 * standard_error)) + cut_off)
    return replace(truth, shown=one_return.shown, shown_values=one_return.shown_values)


def save_sample(folder: Path, split: str, rows: Indices, weights: Floats) -> None:
    """Store which rows of the split's episodes are tested, and their weights."""
    _save(folder, split, "sample", None, chosen=rows, weights=weights)


def _from_one_return(stored: dict[str, Any], gamma: float, most: int, episodes: Episodes) -> Truth:
    """Take the return that followed each row. It is `ROLLOUT` here, which only holds for a deterministic task."""
    (values, next_values), scored = episodes.returns(gamma), episodes.scored(gamma)
    if stored and len(known := np.flatnonzero(np.isin(stored["chosen"], scored))):
        known = known[:: max(1, round(len(known) / most))]
        rows, weights = stored["chosen"][known], stored["weights"][known]
    else:
        rows, weights = episodes.sample(scored, most)
    cut_off = _cut_off(episodes.discounts_left(gamma)[rows], np.r_[episodes.rewards, episodes.tail_rewards], gamma)
    kind, cut_off = (ROLLOUT, cut_off) if np.isfinite(values[rows]).all() else (NONE, np.nan)
    truth = Truth(kind, episodes.transitions(rows), weights, values[rows], next_values[rows], cut_off)
    return replace(truth, shown=scored[:SHOWN_ROWS], shown_values=values[scored[:SHOWN_ROWS]])


def save_fixed(folder: Path, split: str, truth: Truth, gamma: float) -> None:
    """Store test rows with their true values at one discount, and none of the episodes that those came from."""
    _save(folder, split, "fixed", truth.rows, gamma=gamma, **{name: getattr(truth, name) for name in _FIXED})


def _from_fixed(stored: dict[str, Any], gamma: float) -> tuple[Truth, Episodes]:
    """The test rows stand in for the episodes."""
    if gamma != stored["gamma"]:
        raise DataError(f"gamma: these data are published with true values for γ = {stored['gamma']:g} alone")
    fields = {name: stored[name] if stored[name].ndim else stored[name].item() for name in _FIXED}
    truth = Truth(rows=_stored_rows(stored), **fields)
    return truth, Episodes.of_path(truth.rows)


_FORMS = {"table": _from_table, "formula": _from_formula, "repeats": _from_repeats, "sample": _from_one_return}


def load_truth(folder: Path, split: str, gamma: float, most: int) -> tuple[Truth, Episodes]:
    """Load a split's episodes, and about `most` test rows with their true values. A finite problem gives all moves."""
    header, stored = load_arrays(path) if (path := _file(folder, split)).exists() else ({"form": "sample"}, {})
    if header["form"] == "fixed":
        return _from_fixed(stored, gamma)
    episodes, record = Episodes.load(folder / f"{split}.npz"), read_json(folder / RECORD)
    truth = _FORMS[header["form"]](stored, gamma, most, episodes)
    if truth.kind == ROLLOUT and record["facts"]["noisy"]:
        # The noise of a return is part of the spread of all returns, which therefore bounds it.
        spread = float(np.sqrt(np.cov(truth.values, aweights=truth.weights, ddof=0)))
        settings = record["settings"]
        is_log = "log" in settings or settings.get("policy", {}).get("settings", {}).get("kind") == "log"  # in format 1
        truth = replace(truth, kind=LOGGED if is_log else SINGLE, error=spread)
    return truth, episodes


def _form(folder: Path) -> str:
    return load_arrays(path)[0]["form"] if (path := _file(folder, "held_out")).exists() else "sample"


def uses_one_return(folder: Path) -> bool:
    """Whether the true values come from the test episodes' own rewards and tails."""
    return _form(folder) == "sample"


def is_published(folder: Path) -> bool:
    """Whether the data come from a published race, and so have no policy with which to collect more."""
    return _form(folder) == "fixed"


def published_gamma(folder: Path) -> float:
    """The one discount for which published data have true values."""
    return float(load_arrays(_file(folder, "held_out"))[1]["gamma"])


def covers(folder: Path, gammas: list[float]) -> bool:
    """Whether the stored truth holds for these discounts, which a formula's values and short repeats may not."""
    collection = read_json(folder / RECORD)["settings"]["collection"]
    if (form := _form(folder)) == "formula":
        return set(gammas) <= set(collection["gammas"])
    if form == "fixed":
        return gammas == [published_gamma(folder)]
    return form != "repeats" or horizon(max(gammas)) <= (collection["lookahead"] or collection["tail"])
