"""A log's rows in the order of the input, gathered from the chunks of its table."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats
from neural_td.errors import DataError
from neural_td.logs.cells import Cells, cell_error, loose_numbers, place_of
from neural_td.logs.names import FLAGS, Layout, check_size
from neural_td.logs.said import Said
from neural_td.logs.spare import MOST_LABELS, Spare

IDS = ("episode", "env", "policy")


@dataclass(eq=False)
class Rows:
    """The parsed columns of a log, in the order of the input."""

    arrays: dict[str, Any]  # by role. `next_obs` is NaN in a row that has none
    spare: dict[str, Spare]  # by name, the ignored columns that hold few distinct values
    places: pd.DataFrame  # each row's location in the input: its line or row, and perhaps file or env
    layout: Layout
    features: list[str]
    labels: list[str]  # the text of each id
    columns: str  # a sentence on which columns were used, and which ignored

    def __len__(self) -> int:
        return len(self.places)

    @property
    def states(self) -> Floats:
        """The states, with the features that the user added as `context`."""
        return np.c_[self.arrays["obs"], self.arrays["context"]] if "context" in self.arrays else self.arrays["obs"]

    def all_zero(self) -> Flags:
        """Flag the rows whose state, reward and next state hold only zeros."""
        zero = ~self.arrays["obs"].any(axis=1) & (self.arrays["reward"] == 0)
        if "next_obs" in self.arrays:
            zero[zero] = ~np.nan_to_num(self.arrays["next_obs"][zero]).any(axis=1)
        return zero

    def place(self, row: int) -> str:
        return place_of(self.places, row)

    def only(self, rows: Flags) -> Self:
        """Some of the rows, as a log of their own."""
        arrays = {role: each[rows] for role, each in self.arrays.items()}
        spare = {name: Spare(each.codes[rows], each.labels) for name, each in self.spare.items()}
        return replace(self, arrays=arrays, spare=spare, places=self.places[rows].reset_index(drop=True))


def feature_names(name: str, width: int) -> list[str]:
    """The names of a column's features: its own, or `name_0`, `name_1`, … if it holds lists."""
    return [name] if width == 1 else [f"{name}_{i}" for i in range(width)]


def _next_states(column: pd.Series, width: int, unused: Flags, cells: Cells) -> Floats:
    """Parse a column of the next state, which must be as wide as its column of the state."""
    table = cells.states(column, unused, may_be_empty=True)
    if table.shape[1] != width and (given := ~np.isnan(table).all(axis=1) & ~unused).any():
        raise DataError(cell_error(column, given, f"Give {width} numbers, as the state has."))
    return table if table.shape[1] == width else np.full((len(column), width), np.nan)


def _read(chunk: pd.DataFrame, layout: Layout, cells: Cells) -> tuple[dict[str, Any], list[str]]:
    """Parse a chunk, and return its part of each role's array and the names of its features."""
    columns, never = {role: chunk.iloc[:, place] for role, place in layout.roles.items()}, np.zeros(len(chunk), bool)
    found: dict[str, Any] = {}
    for role in [each for each in reversed(FLAGS) if each in columns]:  # `valid` first: nothing else counts without it
        found[role] = cells.flags(columns[role], ~found.get("valid", ~never)) ^ ("not:" in layout.prefixes[role])
    unused = ~found.get("valid", ~never)
    states = [np.nan_to_num(cells.states(chunk.iloc[:, place], unused)) for place in layout.state]
    names = [feature_names(layout.names[place], x.shape[1]) for place, x in zip(layout.state, states, strict=True)]
    found |= {"obs": np.hstack(states)} | {role: cells.ids(columns[role], unused) for role in IDS if role in columns}
    unused = unused | found.get("final", never)
    found["reward"] = cells.numbers(columns["reward"], unused | bool(layout.prefixes["reward"]))
    if "step" in columns:
        if (steps := loose_numbers(columns["step"])) is None and "step" in layout.said:
            raise DataError(f"column {layout.spec('step')} must hold numbers to be the step. Count the steps in it.")
        found["step"] = np.full(len(chunk), np.nan) if steps is None else steps
    if layout.next_state:
        unused = unused | found.get("terminated", found.get("done", never) & ~found.get("truncated", never))
        pairs = zip(layout.next_state, states, strict=True)
        found["next_obs"] = np.hstack([_next_states(chunk.iloc[:, i], x.shape[1], unused, cells) for i, x in pairs])
    return found, [name for each in names for name in each]


def _context(layout: Layout, spare: dict[str, Spare], valid: Flags) -> dict[str, Floats]:
    """The features that the user added to the state, by name."""
    features: dict[str, Floats] = {}
    for name in (layout.names[place] for place in layout.context):
        if name not in spare:
            raise DataError(f"as context, column {name} must hold at most {MOST_LABELS:,} values, and one in each row")
        check_size(len(valid), len(spare[name].labels) if spare[name].numbers() is None else 1)
        features |= spare.pop(name).features(name, valid)
    return features


def gather_rows(chunks: Iterable[pd.DataFrame], said: Said) -> Rows:
    """Parse and join the chunks of a table."""
    arrays, spare = defaultdict[str, list[Any]](list), dict[int, list[Any]]()
    cells, count, layout, places, features = Cells(), 0, None, [], list[str]()
    for chunk in chunks:
        if layout is None:
            layout = Layout(chunk.columns, said)
            spare = {place: [] for place in [*layout.unexplained, *layout.context]}
        if (chunk := chunk.dropna(how="all").set_axis(layout.names, axis=1)).empty:
            continue
        found, names = _read(chunk, layout, cells)
        if features and names != features:
            raise DataError(f"the state has {len(features)} numbers at first, and {len(names)} later on")
        count, features = count + len(chunk), names
        check_size(max(count, chunk.attrs.get("rows", 0)), len(features))
        places.append(chunk.index.to_frame(index=False))
        for role, part in found.items():
            arrays[role].append(part)
        spare = {i: [*spare[i], part] for i in spare if (part := Spare.of(chunk.iloc[:, i])) is not None}
    if layout is None or not count:
        raise DataError("there are no rows")
    cells.finish()
    whole = {role: np.concatenate(arrays.pop(role)) for role in list(arrays)}
    if "step" in whole and np.isnan(whole["step"]).all():
        del whole["step"]
    others = {layout.names[place]: each for place, parts in spare.items() if (each := Spare.joined(parts))}
    if context := _context(layout, others, whole.get("valid", np.ones(count, bool))):
        check_size(count, len(features := [*features, *context]))
        whole["context"] = np.column_stack(list(context.values()))
    return Rows(whole, others, pd.concat(places, ignore_index=True), layout, features, list(cells.labels), str(layout))
