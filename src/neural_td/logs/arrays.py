"""Turn named arrays into the chunks of one table. Their sizes are checked before they load."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from neural_td.core.arrays import Floats
from neural_td.errors import DataError
from neural_td.logs import tables
from neural_td.logs.names import Layout, check_size
from neural_td.logs.said import Said

# Each has a `shape` and a `dtype`, and `np.asarray` loads it.
Arrays = dict[str, Any]

EXPORT = (
    "Pickles can run code, so they are not read. Load yours where you trust it, and save its arrays: "
    'np.savez("log.npz", observations=…, next_observations=…, rewards=…, terminals=…, timeouts=…).'
)


def check_arrays(arrays: Arrays, states: list[str], axes: int) -> None:
    """Raise a `DataError` unless the arrays hold numbers or text, and the `states` are within the limits of size.

    Their first `axes` count the rows.
    """
    for key, array in arrays.items():
        if not hasattr(array, "dtype"):
            raise DataError(f"{key} is a link to something that is missing")
        if array.dtype.kind == "O" and not array.dtype.metadata:  # HDF5 has text of this kind
            raise DataError(f"{key} holds Python objects, and must be one array of numbers. {EXPORT}")
        if array.dtype.kind not in "biufUSO":
            raise DataError(f"{key} holds {array.dtype}. Give real numbers, with each field as an array of its own.")
        if not array.shape or not math.prod(array.shape):
            raise DataError(f"{key} has shape {array.shape}. Give an entry for each step.")
        if key in states and len(array.shape) > axes + 1:
            raise DataError(f"{key} has shape {array.shape}. Images are not supported: give a row of numbers per step.")
    check_size(math.prod(arrays[states[0]].shape[:axes]), sum(math.prod(arrays[key].shape[axes:]) for key in states))


def _column(array: Any) -> Any:
    """An array as one column: of numbers or text, or of lists if it has several entries in a row."""
    if array.dtype.kind in "SO":
        array = np.char.decode(array.astype(bytes), errors="replace")
    array = array.astype(np.float64 if array.dtype.kind == "f" else array.dtype.newbyteorder("="))
    if array.size == len(array):
        return array.ravel()
    return pd.arrays.ArrowExtensionArray(pyarrow.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1]))


def chunks(arrays: Arrays, index: pd.Index) -> Iterator[pd.DataFrame]:
    """Yield arrays as the chunks of a table. None gives an empty column."""
    for start in range(0, len(index), tables.CHUNK_ROWS):
        rows = slice(start, start + tables.CHUNK_ROWS)
        yield pd.DataFrame({key: np.nan if x is None else _column(x[rows]) for key, x in arrays.items()}, index[rows])


def _disorder(here: Floats, there: Floats) -> float:
    """How far `there` is from the following `here` along the first axis: 1 if as far as from any other, 0 if equal."""
    neighbours = np.mean((there[:-1] - here[1:]) ** 2, axis=(0, 1))
    any_two = 2 * here.var(axis=0, ddof=1).mean(axis=0)
    return float(np.mean(np.minimum((neighbours + 1e-12) / (any_two + 1e-12), 1)))


def _time_axis(states: list[Any], layout: Layout) -> int:
    """Which of the two leading axes counts the steps: that along which rows lead into each other.

    `states` are a state's array and its next state's.
    """
    if (axis_of_envs := layout.number("env", "axis")) is not None:
        return 1 - axis_of_envs
    if 1 in states[0].shape[:2] or any(each.dtype.kind in "USO" for each in states):
        return int(states[0].shape[0] == 1)
    here, there = (np.nan_to_num(each[:300, :300].astype(np.float64), posinf=0, neginf=0) for each in states)
    disorder = [_disorder(here.swapaxes(0, axis), there.swapaxes(0, axis)) for axis in (0, 1)]
    if min(disorder) < 0.9 * max(disorder):
        return int(np.argmin(disorder))
    choices = {"If they are [step, env]": {"env": "axis:1"}, "If they are [env or episode, step]": {"env": "axis:0"}}
    raise layout.unsettled(f"the states do not show which axis of {states[0].shape[:2]} is time.", choices)


def transition_chunks(stored: Arrays, said: Said) -> Iterator[pd.DataFrame]:
    """Yield a file's transitions, one parallel environment after another. Large arrays load only if they are used."""
    keys, layout = list(stored), Layout(stored, said)
    here, there, rest = ([keys[i] for i in each] for each in (layout.state, layout.next_state, layout.roles.values()))
    reward = keys[layout.roles["reward"]]
    shape, of_state = (tuple[int, ...](getattr(stored[key], "shape", None) or ()) for key in (reward, here[0]))
    if len(shape) > 1 and shape[-1] == 1 and not (len(shape) == 2 and len(of_state) == 3):
        shape = shape[:-1]
    shapes = {key: x.shape for key, x in stored.items() if hasattr(x, "shape") and x.dtype.kind in "biufUSO"}
    for role in {"step", "env", "episode"} & set(layout.roles) - set(said):  # such as `env="CartPole-v1"`, a mere note
        if shapes.get(key := keys[layout.roles[role]]) not in (shape, (*shape, 1)):
            return transition_chunks({each: stored[each] for each in keys if each != key}, said)
    check_arrays({key: stored[key] for key in [reward, *here, *there, *rest]}, here, min(len(shape), 2))
    # With n + 1 states for n steps, the last is only a next state.
    longer = {tuple(size + (i == axis) for i, size in enumerate(shape)): axis for axis in range(len(shape))}
    time = None if there else longer.get(of_state[: len(shape)])
    for key in [*here, *there, *rest]:
        own, wanted = stored[key].shape, of_state[: len(shape)] if key in here and time is not None else shape
        most = math.prod(shape if key in rest else stored[here[(here + there).index(key) % len(here)]].shape)
        if len(shape) > 2 or own[: len(shape)] != wanted or math.prod(own) != most:
            raise DataError(f"{key} has shape {own}, {reward} {stored[reward].shape}. Give one of each per step.")
    # An ignored array with one entry a step could be a flag, or name a policy.
    small = [key for key in shapes if shapes[key] in (shape, (*shape, 1)) and stored[key].dtype.kind != "O"]
    arrays = {key: np.asarray(stored[key]) for key in dict.fromkeys([*here, *there, *rest, *small])}
    if time is not None:
        for key in here:
            arrays[f"next_{key}"], arrays[key] = (np.delete(arrays[key], end, time) for end in (0, -1))
    index = pd.RangeIndex(1, shape[0] + 1, name="row")
    if len(shape) == 2:
        time = _time_axis([arrays[here[0]], arrays[(there or here)[0]]], layout) if time is None else time
        steps, envs = shape[time], shape[1 - time]
        arrays = {key: x.swapaxes(1, time).reshape(steps * envs, -1) for key, x in arrays.items()}
        index = pd.MultiIndex.from_product([range(envs), range(1, steps + 1)], names=["env", "row"])
    return chunks(dict.fromkeys(keys) | arrays, index)
