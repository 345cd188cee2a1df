"""A log's rows in the order of the input, gathered from the chunks of its table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.core.transitions import Transitions, is_off_policy
from neural_td.errors import DataError
from neural_td.logs.cells import Cells, cell_error
from neural_td.logs.names import Layout, shortened

MAX_ROWS, MAX_ENTRIES, MAX_FEATURES = 5_000_000, 50_000_000, 1000


def check_size(rows: int, features: int) -> None:
    """Raise a `DataError` if a log has too many rows or features."""
    if features > MAX_FEATURES:
        raise DataError(f"there are {features:,} features, past the limit of {MAX_FEATURES:,}")
    if rows > (most := min(MAX_ROWS, MAX_ENTRIES // max(features, 1))):
        raise DataError(f"with {features} features the limit is {most:,} rows. Keep fewer episodes.")


@dataclass(eq=False)
class Rows:
    """The parsed columns of a log, in the order of the input.

    `next_states` is None if the input has none, and NaN in a row that has none.
    """

    states: Floats
    rewards: Floats
    terminated: Flags
    truncated: Flags
    places: pd.DataFrame  # each row's location in the input: its line or row, and perhaps file or env
    next_states: Floats | None = None
    episodes: Indices | None = None
    envs: Indices | None = None  # which of several parallel environments made the row
    steps: Floats | None = None  # its number within its episode
    features: list[str] = field(default_factory=list)
    columns: str = ""  # a sentence on which columns were used, and which ignored
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rewards)

    def place(self, row: int) -> str:
        """A row's location in the input, for a message, as in "env 1, row 2"."""
        return ", ".join(f"{key} {self.places[key].iloc[row]}" for key in self.places)

    @classmethod
    def of(cls, data: Transitions) -> Self:
        """The rows of `Transitions`, which have no ids."""
        check_size(*data.states.shape)
        if is_off_policy(data):
            raise DataError("ratios: a log is evaluated for the policy that made it, so each ratio must be 1")
        places = pd.DataFrame({"row": np.arange(len(data)) + 1})
        return cls(data.states, data.rewards, data.terminated, data.truncated, places, data.next_states)


def feature_names(name: str, width: int) -> list[str]:
    """The names of a column's features: its own, or `name_0`, `name_1`, … if it holds lists."""
    return [name] if width == 1 else [f"{name}_{i}" for i in range(width)]


def _next_states(columns: list[pd.Series], widths: list[int], terminated: Flags, cells: Cells) -> Floats:
    """Parse the next state's columns, each of which must be as wide as its column of the state."""
    tables = []
    for column, width in zip(columns, widths, strict=True):
        table = cells.next_states(column, terminated)
        if table.shape[1] != width:
            if (given := ~np.isnan(table).all(axis=1) & ~terminated).any():
                raise DataError(cell_error(column, given, f"Give {width} numbers, as the state has."))
            table = np.full((len(column), width), np.nan)
        tables.append(table)
    return np.hstack(tables)


def _read(chunk: pd.DataFrame, layout: Layout, cells: Cells) -> tuple[dict[str, Any], list[str]]:
    """Parse a chunk, and return its part of each array of `Rows` and the names of its features."""
    roles = {role: chunk.iloc[:, place] for role, place in layout.roles.items()}
    states = [cells.states(chunk.iloc[:, place]) for place in layout.state]
    widths, rewards = [each.shape[1] for each in states], cells.numbers(roles["reward"])
    never = np.zeros(len(chunk), bool)
    truncated, done = (cells.flags(roles[role]) if role in roles else never for role in ("truncated", "done"))
    terminated = cells.flags(roles["terminated"]) if "terminated" in roles else done & ~truncated
    found = {"states": np.hstack(states), "rewards": rewards, "terminated": terminated}
    found["truncated"] = truncated | (done & ~terminated)
    found |= {f"{role}s": cells.ids(roles[role]) for role in ("episode", "env") if role in roles}
    if "step" in roles and pd.to_numeric(roles["step"], errors="coerce").notna().all():
        found["steps"] = pd.to_numeric(roles["step"]).to_numpy(np.float64)
    if "env" in chunk.attrs.get("place", {}):
        found["envs"] = np.full(len(chunk), chunk.attrs["place"]["env"])
    if layout.next_state:
        found["next_states"] = _next_states([chunk.iloc[:, i] for i in layout.next_state], widths, terminated, cells)
    names = [feature_names(layout.names[place], width) for place, width in zip(layout.state, widths, strict=True)]
    return found, [name for each in names for name in each]


def gather_rows(chunks: Iterable[pd.DataFrame], obs: Sequence[str]) -> Rows:
    """Parse and join the chunks of a table, and warn of ignored columns that look like part of the state.

    A chunk's index numbers its rows in the input, and `attrs["place"]` may name its file or environment.
    """
    arrays, places, features = defaultdict[str, list[Any]](list), [], list[str]()
    cells, count, layout = Cells(), 0, None
    for chunk in chunks:
        layout = layout or Layout.of(chunk.columns, obs)
        check_size(count, len(layout.state))
        if (chunk := chunk.dropna(how="all").set_axis(layout.names, axis=1)).empty:
            continue
        found, names = _read(chunk, layout, cells)
        places.append(pd.DataFrame(chunk.attrs.get("place", {}) | {chunk.index.name: chunk.index}))
        if features and names != features:
            raise DataError(f"the state has {len(features)} numbers at first, and {len(names)} later on")
        count, features = count + len(chunk), names
        check_size(count, len(features))
        for name, part in found.items():
            arrays[name].append(part)
    if layout is None or not count:
        raise DataError("there are no rows")
    cells.finish()
    whole: dict[str, Any] = {name: np.concatenate(arrays.pop(name)) for name in list(arrays)}
    rows = Rows(**whole, places=pd.concat(places, ignore_index=True), features=features, columns=str(layout))
    if layout.ignored_states and not obs:
        rows.warnings.append(
            f"Ignored, though there is a column for the next step too: {shortened(layout.ignored_states)}. If that is "
            "part of the state, name all of its columns with --obs (obs in Python and in a config)."
        )
    if layout.unpaired_next and not obs:
        rows.warnings.append(f"Ignored, since no column has its value at this step: {shortened(layout.unpaired_next)}.")
    return rows
