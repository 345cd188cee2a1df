"""Read the named arrays of NPZ, HDF5 and Minari as the chunks of one table."""

import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from neural_td.errors import DataError
from neural_td.logs import tables
from neural_td.logs.names import Layout
from neural_td.logs.rows import check_size

# Given a file's keys and a function that loads one, a reader yields the chunks of a table.
Reader = Callable[[list[str], Callable[[str], Any]], Iterator[pd.DataFrame]]

EXPORT = (
    "Pickles can run code, so they are not read. Load yours where you trust it, and save its arrays: "
    'np.savez("log.npz", observations=…, next_observations=…, rewards=…, terminals=…, timeouts=…).'
)
_IMAGES = "Images are not supported: give a row of numbers per step."


def _column(array: Any) -> pd.Series:
    """An array as one column: of numbers, or of lists if it has several numbers in a row."""
    if array.ndim == 1 or array.shape[1] == 1:
        return pd.Series(array.ravel())
    lists = pyarrow.FixedSizeListArray.from_arrays(array.astype(np.float64).ravel(), array.shape[1])
    return pd.Series(pd.arrays.ArrowExtensionArray(lists))


def _chunks(arrays: dict[str, Any], steps: int, before: int = 0, **place: Any) -> Iterator[pd.DataFrame]:
    """Yield arrays as chunks of a table, with rows numbered after `before`. None gives an empty column."""
    for start in range(0, steps, tables.CHUNK_ROWS):
        rows = slice(start, min(start + tables.CHUNK_ROWS, steps))
        columns = {key: np.nan if array is None else _column(array[rows]) for key, array in arrays.items()}
        yield tables.numbered(pd.DataFrame(columns), before + start, place=place)


def _steps_come_first(states: Any, next_states: Any) -> bool:
    """Whether the two leading axes are [step, env], as in SB3's buffers, and not [env, step].

    Time is taken to be the axis along which rows lead into each other.
    """
    if 1 in states.shape[:2]:
        return bool(states.shape[1] == 1)
    states, next_states = (each[:1000, :1000].astype(np.float64) for each in (states, next_states))
    down, across = np.abs(next_states[:-1] - states[1:]), np.abs(next_states[:, :-1] - states[:, 1:])
    return bool(np.nanmean(down) <= np.nanmean(across))


def _batch_shape(arrays: dict[str, Any], states: list[str], reward: str) -> tuple[int, ...]:
    """Check that the arrays agree, and return their leading shape: the steps, and perhaps the parallel envs."""
    shape = arrays[reward].shape
    if len(shape) > 1 and shape[-1] == 1 and not (len(shape) == 2 and arrays[states[0]].ndim == 3):
        shape = shape[:-1]
    if len(shape) not in (1, 2) or not math.prod(shape):
        raise DataError(f"{reward} has shape {arrays[reward].shape}. Give one number for each transition.")
    for key, array in arrays.items():
        if key in states and array.ndim > len(shape) + 1:
            raise DataError(f"{key} has shape {array.shape}. {_IMAGES}")
        if array.shape[: len(shape)] != shape or (key not in states and array.size != math.prod(shape)):
            raise DataError(
                f"{key} has shape {array.shape}, but {reward} has {arrays[reward].shape}. Give one of each per step."
            )
    return shape


def transition_chunks(obs: Sequence[str], keys: list[str], load: Callable[[str], Any]) -> Iterator[pd.DataFrame]:
    """Yield a file's transitions, one parallel environment after another. Only the arrays in use are loaded."""
    layout = Layout.of(keys, obs)
    arrays = {keys[place]: load(keys[place]) for place in layout.used}
    here, there = ([keys[place] for place in each] for each in (layout.state, layout.next_state))
    reward = keys[layout.roles["reward"]]
    if not there and all(arrays[key].shape[:1] == (len(np.atleast_1d(arrays[reward])) + 1,) for key in here):
        there = [f"next_{key}" for key in here]  # n + 1 states for n steps: the last is only a next state
        arrays |= {f"next_{key}": arrays[key][1:] for key in here} | {key: arrays[key][:-1] for key in here}
    shape, ignored = _batch_shape(arrays, here + there, reward), dict.fromkeys(keys)
    if len(shape) == 1:
        yield from _chunks(ignored | arrays, shape[0])
        return
    states, next_states = (np.dstack([arrays[key] for key in each]) for each in (here, there or here))
    steps_first = states.shape != next_states.shape or _steps_come_first(states, next_states)
    steps, envs = shape if steps_first else shape[::-1]
    for env in range(envs):
        own = {key: array[:, env] if steps_first else array[env] for key, array in arrays.items()}
        yield from _chunks(ignored | own, steps, env=env)


def state_chunks(arrays: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """Check that the arrays have a row for each state, and return them as chunks."""
    rows = len(next(iter(arrays.values())))
    for key, array in arrays.items():
        if array.ndim > 2 or len(array) != rows:
            raise DataError(f"{key} has shape {array.shape}. Give a row of numbers for each of {rows:,} states.")
    return _chunks(arrays, rows)


def read_npz(path: Path, read: Reader) -> Iterator[pd.DataFrame]:
    """Read an NPZ file with `read`, refusing pickled arrays."""

    def load(key: str) -> Any:
        try:
            return stored[key]
        except ValueError as error:
            pickled = f"{key} holds Python objects, and must be one array of numbers. {EXPORT}"
            raise DataError(pickled if "pickle" in str(error) else error) from None

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            yield from read(stored.files, load)
    except (zipfile.BadZipFile, EOFError) as error:
        raise DataError(f"this is not a whole NPZ file ({error})") from None


def read_hdf5(path: Path, read: Reader) -> Iterator[pd.DataFrame]:
    """Read the top-level arrays of an HDF5 file with `read`."""
    import h5py

    def load(key: str) -> Any:
        if not isinstance(stored[key], h5py.Dataset):
            raise DataError(f"{key} is a group. Give one array, with a row for each step.")
        check_size(math.prod(stored[key].shape[:1]), 1)
        return np.asarray(stored[key])

    try:
        with h5py.File(path) as stored:
            if "episode_0" in stored:
                raise DataError("this file has a group for each episode. If it is Minari's, give the dataset's folder.")
            yield from read(list(stored), load)
    except OSError as error:
        raise DataError(f"this is not a whole HDF5 file ({error})") from None


def minari_data(folder: Path) -> Path | None:
    """The folder with a Minari dataset's `metadata.json`, or None if `folder` is no such dataset."""
    found = (each for each in (folder / "data", folder) if (each / "metadata.json").exists())
    return next((each for each in found if b"total_episodes" in (each / "metadata.json").read_bytes()), None)


def read_minari(data: Path) -> Iterator[pd.DataFrame]:
    """Read a Minari dataset, one episode after another, with its observations flattened."""
    try:
        import minari
    except ImportError:
        raise DataError("Minari is not installed. Run: pip install 'minari[hdf5]'") from None
    from neural_td.tasks.spaces import check_observations, flattened, unstack

    dataset, before = minari.MinariDataset(data), 0
    space = dataset.observation_space
    check_observations(space, "the dataset")
    for episode in dataset.iterate_episodes():
        seen, steps = flattened(space, unstack(space, episode.observations)), len(episode.rewards)
        flags = {"terminations": episode.terminations, "truncations": episode.truncations}
        arrays = {"observations": seen[:-1], "next_observations": seen[1:], "rewards": episode.rewards, **flags}
        yield from _chunks(arrays | {"episode": np.full(steps, episode.id), "actions": None}, steps, before)
        before += steps
