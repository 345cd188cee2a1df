"""Open NPZ, HDF5 and Minari as named arrays, with a row for each step."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from neural_td.errors import DataError, StudyError, one_line
from neural_td.logs.arrays import Arrays, check_arrays
from neural_td.logs.flags import count_in_run
from neural_td.logs.names import check_size


class _Zipped:
    """An array in an NPZ file, of which only the header is read until `np.asarray` asks for it."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        with archive.open(name) as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
            self.shape, _, self.dtype = read_header(file)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        with self._archive.open(self._name) as file:
            return npy.read_array(file)


def _datasets(group: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays of an HDF5 group and its subgroups, by path. A link to nothing gives None."""
    for key in group:
        if not hasattr(item := group.get(key), "keys"):
            yield f"{path}{key}", item
        elif path.count("/") < 3:
            yield from _datasets(item, f"{path}{key}/")


def _by_episode(lengths: Any, flag: str, terminated: Any) -> Arrays:
    """The episode, step and end flag of each row, given each episode's length and whether it terminated."""
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    steps = np.arange(len(episodes)) - (np.cumsum(lengths) - lengths)[episodes]
    return {"episode": episodes, "step": steps, flag: (steps == lengths[episodes] - 1) & (terminated[episodes] != 0)}


def _imitation(stored: Arrays) -> Arrays:
    """Unpack imitation's arrays, in which each episode has its final state too, and one flag."""
    check_arrays({key: stored[key] for key in ("obs", "rews", "terminal")}, ["obs"], 1)
    lengths = np.diff(np.r_[0, np.asarray(stored["indices"], int), stored["rews"].shape[0]])
    found, states = _by_episode(lengths, "terminal", np.asarray(stored["terminal"])), np.asarray(stored["obs"])
    rows = np.arange(lengths.sum()) + found["episode"]
    return {"obs": states[rows], "next_obs": states[rows + 1], "rews": stored["rews"]} | found


def _d3rlpy(stored: Arrays) -> Arrays:
    """Join the arrays that d3rlpy 2 writes for each episode."""
    episodes = range(int(np.asarray(stored["num_episodes"])))
    check_arrays({"observations": stored["observations_0"]}, ["observations"], 1)
    lengths = np.array([stored[f"rewards_{i}"].shape[0] for i in episodes])
    check_size(lengths.sum(), math.prod(stored["observations_0"].shape[1:]))
    found = {key: np.concatenate([stored[f"{key}_{i}"] for i in episodes]) for key in ("observations", "rewards")}
    return found | _by_episode(
        lengths, "terminated", np.array([np.asarray(stored[f"terminated_{i}"]) for i in episodes])
    )


def _tianshou(stored: Arrays) -> Arrays:
    """Unpack Tianshou's ring buffers, which lie end to end, one for each environment."""
    check_size(count := stored["_meta/rew"].shape[0], 1)
    offsets, rows = np.asarray(stored.get("_offset", [0])), np.arange(count)
    sizes, envs = np.diff(offsets, append=count), np.searchsorted(offsets, rows, "right") - 1
    lengths = np.array(stored.get("_lengths", stored.get("_size", sizes)), ndmin=1)
    age = (np.asarray(stored["last_index"])[envs] - rows) % sizes[envs]
    earlier = offsets[envs] + (rows - offsets[envs] - 1) % sizes[envs]
    oldest = age == lengths[envs] - 1  # in a buffer that has wrapped around, that row may lie within an episode
    starts = np.where(oldest, (lengths < sizes)[envs], np.asarray(stored["_meta/done"])[earlier])
    arrays = {key.removeprefix("_meta/"): stored[key] for key in stored if key.startswith("_meta/")}
    return arrays | {"env": envs, "step": lengths[envs] - age, "is_first": starts, "buffer_filled": age < lengths[envs]}


def _scope_rl(stored: Arrays) -> Arrays:
    """Unpack scope-rl's trajectories. All go on to the step limit, which `terminal` marks. `done` marks either end."""
    check_arrays({key: stored[key] for key in ("state", "done", "terminal")}, ["state"], 1)
    limits, done = (np.asarray(stored[key]) != 0 for key in ("terminal", "done"))
    terminated = count_in_run(done, limits) + (done & ~limits) > 0
    arrays = {key: each for key, each in stored.items() if key not in ("terminal", "done")}
    return arrays | {"episode": np.cumsum(limits) - limits, "terminated": terminated, "truncated": limits}


def _unpacked(stored: Arrays) -> Arrays:
    """Give a row for each step to the arrays of a library that stores them otherwise."""
    if "episode_0/rewards" in stored:
        raise DataError("this file has a group for each episode. If it is Minari's, give the dataset's folder.")
    if "observations_0_0" in stored:
        raise DataError("each of d3rlpy's observations is a tuple of arrays here. Join them into one.")
    signs = [
        (_imitation, "obs rews terminal indices"),
        (_d3rlpy, "num_episodes rewards_0"),
        (_tianshou, "_meta/rew last_index"),
        (_scope_rl, "state done terminal pscore"),
        (_scope_rl, "state done terminal step_per_trajectory"),
    ]
    return next((unpack(stored) for unpack, keys in signs if set(keys.split()) <= set(stored)), stored)


@contextmanager
def open_arrays(path: Path) -> Iterator[Arrays]:
    """Open an NPZ or HDF5 file, or a Minari dataset's data. Damage raises a `DataError`, whenever it shows."""
    kind = "Minari dataset" if path.is_dir() else "NPZ file" if path.suffix.lower() == ".npz" else "HDF5 file"
    try:
        if path.is_dir():
            yield _minari(path)
        elif kind == "NPZ file":
            with zipfile.ZipFile(path) as archive:
                yield _unpacked(
                    {name[:-4]: _Zipped(archive, name) for name in archive.namelist() if name.endswith(".npy")}
                )
        else:
            import h5py

            with h5py.File(path) as file:
                filled = {"_size": np.array(file.attrs["_size"])} if "_size" in file.attrs else {}  # Tianshou's
                yield _unpacked(dict(_datasets(file)) | filled)
    except (StudyError, PermissionError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy, h5py and Minari raise a dozen kinds between them
        raise DataError(f"this is not a whole {kind} ({one_line(error)})") from None


def _minari(data: Path) -> Arrays:
    """Read a Minari dataset, with its observations flattened."""
    try:
        from minari.dataset.minari_storage import MinariStorage
    except ImportError:
        raise DataError("Minari is not installed. Run: pip install 'minari[hdf5]'") from None
    from gymnasium.spaces import flatdim

    from neural_td.tasks.spaces import check_observations, flattened, unstack

    # Unlike `MinariDataset`, the storage also opens what a later version of Minari wrote.
    dataset, parts = MinariStorage.read(data), []
    check_observations(space := dataset.observation_space, "the dataset")
    check_size(dataset.total_steps, flatdim(space))
    for number, each in enumerate(dataset.get_episodes(range(dataset.total_episodes))):
        seen, steps = flattened(space, unstack(space, each["observations"])), np.arange(len(each["rewards"]))
        ends = each["terminations"], each["truncations"]
        parts.append((seen[:-1], seen[1:], each["rewards"], *ends, 0 * steps + number, steps))
    names = ("observations", "next_observations", "rewards", "terminations", "truncations", "episode", "step")
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
