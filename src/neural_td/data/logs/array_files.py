"""Open NPZ, HDF5 and Minari as named arrays, with a row for each step."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from neural_td.core.arrays import Indices
from neural_td.data.logs.arrays import Arrays, check_arrays
from neural_td.data.logs.columns import check_size
from neural_td.data.logs.flags import count_in_run
from neural_td.errors import DataError, StudyError, one_line


class _ZippedArray:
    """An array in an NPZ file, of which only the header is read until `np.asarray` asks for it."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self._name = name
        with archive.open(name) as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
            self.shape, _, self.dtype = read_header(file)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        with self._archive.open(self._name) as file:
            return npy.read_array(file)


def _hdf5_arrays(group: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays of an HDF5 group and its subgroups, by path. A link to nothing gives None."""
    for key in group:
        item = group.get(key)
        if not hasattr(item, "keys"):
            yield f"{path}{key}", item
        elif path.count("/") < 3:
            yield from _hdf5_arrays(item, f"{path}{key}/")


def _episode_columns(lengths: Indices, flag_name: str, terminated: Any) -> Arrays:
    """The episode, step and end flag of each row, given each episode's length and whether it terminated."""
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    steps = np.arange(len(episodes)) - (np.cumsum(lengths) - lengths)[episodes]
    is_last = steps == lengths[episodes] - 1
    return {"episode": episodes, "step": steps, flag_name: is_last & (terminated[episodes] != 0)}


def _imitation(stored: Arrays) -> Arrays:
    """Unpack imitation's arrays, in which each episode has its final state too, and one flag."""
    check_arrays({key: stored[key] for key in ("obs", "rews", "terminal")}, ["obs"], 1)
    lengths = np.diff(np.r_[0, np.asarray(stored["indices"], int), stored["rews"].shape[0]])
    columns = _episode_columns(lengths, "terminal", np.asarray(stored["terminal"]))
    states = np.asarray(stored["obs"])
    rows = np.arange(lengths.sum()) + columns["episode"]
    return {"obs": states[rows], "next_obs": states[rows + 1], "rews": stored["rews"], **columns}


def _d3rlpy(stored: Arrays) -> Arrays:
    """Join the arrays that d3rlpy 2 writes for each episode."""
    episodes = range(int(np.asarray(stored["num_episodes"])))
    check_arrays({"observations": stored["observations_0"]}, ["observations"], 1)
    lengths = np.array([stored[f"rewards_{i}"].shape[0] for i in episodes])
    check_size(lengths.sum(), math.prod(stored["observations_0"].shape[1:]))
    joined = {key: np.concatenate([stored[f"{key}_{i}"] for i in episodes]) for key in ("observations", "rewards")}
    terminated = np.array([np.asarray(stored[f"terminated_{i}"]) for i in episodes])
    return joined | _episode_columns(lengths, "terminated", terminated)


def _tianshou(stored: Arrays) -> Arrays:
    """Unpack Tianshou's ring buffers, which lie end to end, one for each environment."""
    count = stored["_meta/rew"].shape[0]
    check_size(count, 1)
    rows = np.arange(count)
    offsets = np.asarray(stored.get("_offset", [0]))
    capacities = np.diff(offsets, append=count)
    lengths = np.array(stored.get("_lengths", stored.get("_size", capacities)), ndmin=1)
    envs = np.searchsorted(offsets, rows, "right") - 1
    age = (np.asarray(stored["last_index"])[envs] - rows) % capacities[envs]
    previous_rows = offsets[envs] + (rows - offsets[envs] - 1) % capacities[envs]
    oldest = age == lengths[envs] - 1  # in a buffer that has wrapped around, that row may lie within an episode
    starts = np.where(oldest, (lengths < capacities)[envs], np.asarray(stored["_meta/done"])[previous_rows])
    arrays = {key.removeprefix("_meta/"): stored[key] for key in stored if key.startswith("_meta/")}
    return arrays | {"env": envs, "step": lengths[envs] - age, "is_first": starts, "buffer_filled": age < lengths[envs]}


def _scope_rl(stored: Arrays) -> Arrays:
    """Unpack scope-rl's trajectories. All go on to the step limit, which `terminal` marks. `done` marks either end."""
    check_arrays({key: stored[key] for key in ("state", "done", "terminal")}, ["state"], 1)
    at_limit = np.asarray(stored["terminal"]) != 0
    done = np.asarray(stored["done"]) != 0
    terminated = (count_in_run(done, at_limit) > 0) | (done & ~at_limit)
    arrays = {key: array for key, array in stored.items() if key not in ("terminal", "done")}
    return arrays | {"episode": np.cumsum(at_limit) - at_limit, "terminated": terminated, "truncated": at_limit}


def _unpacked(stored: Arrays) -> Arrays:
    """The arrays with a row for each step. Those of a library that stores them otherwise are unpacked."""
    keys = set(stored)
    if "episode_0/rewards" in keys:
        raise DataError(
            "this file has an HDF5 group for each episode. "
            "If it belongs to a Minari dataset, give the dataset's folder instead."
        )
    if "observations_0_0" in keys:
        raise DataError("each observation in this d3rlpy file is a tuple of arrays. Join each tuple into one array.")
    if keys >= {"obs", "rews", "terminal", "indices"}:
        return _imitation(stored)
    if keys >= {"num_episodes", "rewards_0"}:
        return _d3rlpy(stored)
    if keys >= {"_meta/rew", "last_index"}:
        return _tianshou(stored)
    if keys >= {"state", "done", "terminal"} and keys & {"pscore", "step_per_trajectory"}:
        return _scope_rl(stored)
    return stored


def _minari(folder: Path) -> Arrays:
    """Read a Minari dataset, with its observations flattened."""
    try:
        from minari.dataset.minari_storage import MinariStorage
    except ImportError:
        raise DataError("Minari is not installed. Run: pip install 'minari[hdf5]'") from None
    from gymnasium.spaces import flatdim

    from neural_td.data.tasks.spaces import check_observations, flattened, unstack

    # Unlike `MinariDataset`, the storage also opens what a later version of Minari wrote.
    dataset = MinariStorage.read(folder)
    space = dataset.observation_space
    try:
        check_observations(space, "the dataset")
    except StudyError:  # its advice is about wrappers, which a stored dataset cannot take
        raise DataError(
            f"its observations are {space}. Images and text are not supported: "
            "save the dataset again with vectors or discrete values."
        ) from None
    check_size(dataset.total_steps, flatdim(space))
    parts = []
    for number, episode in enumerate(dataset.get_episodes(range(dataset.total_episodes))):
        states = flattened(space, unstack(space, episode["observations"]))
        length = len(episode["rewards"])
        flags = episode["terminations"], episode["truncations"]
        parts.append((states[:-1], states[1:], episode["rewards"], *flags, np.full(length, number), np.arange(length)))
    names = ("observations", "next_observations", "rewards", "terminations", "truncations", "episode", "step")
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return dict(zip(names, columns, strict=True))


@contextmanager
def open_arrays(path: Path) -> Iterator[Arrays]:
    """Open an NPZ or HDF5 file, or a Minari dataset's data. Damage raises a `DataError`, whenever it shows."""
    try:
        if path.is_dir():
            kind = "Minari dataset"
            yield _minari(path)
        elif path.suffix.lower() == ".npz":
            kind = "NPZ file"
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                yield _unpacked({name.removesuffix(".npy"): _ZippedArray(archive, name) for name in names})
        else:
            kind = "HDF5 file"
            import h5py

            with h5py.File(path) as file:
                stored = dict(_hdf5_arrays(file))
                if "_size" in file.attrs:  # how much of Tianshou's buffer is filled
                    stored["_size"] = np.array(file.attrs["_size"])
                yield _unpacked(stored)
    except (StudyError, PermissionError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy, h5py and Minari raise a dozen kinds between them
        raise DataError(f"this {kind} is damaged or incomplete ({one_line(error)}). Copy or save it again.") from None
