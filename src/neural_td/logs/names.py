"""Find the role of each column of a table from its name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from neural_td.errors import DataError

# The accepted column names for each role. If a table has several, the first in this list is used.
ROLES = {
    "reward": ("reward", "rewards", "rew", "r"),
    "terminated": ("terminated", "terminateds", "terminations", "termination", "terminals", "terminal", "is_terminal"),
    "truncated": ("truncated", "truncateds", "truncations", "truncation", "timeouts", "timeout", "timelimit.truncated"),
    "done": ("done", "dones"),
    "episode": (
        "episode",
        "episode_id",
        "eps_id",
        "episode_index",
        "episodes",
        "trajectory",
        "trajectory_id",
        "traj_id",
    ),
    "env": ("env", "env_id", "env_index", "env_idx"),
    # The step is read only to check the rows' order, when next states are taken from the following rows.
    "step": ("step", "t", "timestep", "time_step", "step_index", "frame_index"),
}
_STATE = ("obs", "observation", "observations", "state", "states")
_NEXT = ("next_{}", "{}_next", "new_{}", "next{}")
# These are not part of the state, even if they have a column for the next step too.
_NO_STATE = r"(action|act|reward|done|terminated|truncated|value|episode)s?(_?\d+)?|a"


def canonical(name: object) -> str:
    """A name in lower case, with underscores in place of spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def shortened(names: Iterable[str], most: int = 12) -> str:
    """Join names for a message, shortening long names and lists of more than `most`."""
    shown = [name if len(name) <= 40 else f"{name[:40]}…" for name in names]
    if len(shown) <= most:
        return ", ".join(shown)
    return f"{', '.join(shown[: most - 1])}, … {shown[-1]} ({len(shown):,} in all)"


def _next_column(name: str, names: Sequence[str]) -> str | None:
    """The name of the column that holds this one's value at the next step, or None."""
    stems = [name, *(_STATE if name in _STATE else ())]
    forms = [form.format(stem) for stem in stems for form in _NEXT]
    if numbered := re.fullmatch(r"(.+)(_\d+)", name):
        forms.append(f"{numbered[1]}_next{numbered[2]}")
    return next((each for each in forms if each in names), None)


def _numbered(stem: str, names: Sequence[str]) -> list[str]:
    """The names `stem_0`, `stem_1`, … (or from 1) up to the highest that is present, missing ones included."""
    found = [int(match[2]) for name in names if (match := re.fullmatch(rf"(next_)?{stem}_(\d{{1,4}})", name))]
    return [f"{stem}_{i}" for i in range(min(1, *found), max(found) + 1)] if found else []


def _paired(names: Sequence[str]) -> list[str]:
    """The columns that have a column for the next step too, and could be part of the state."""
    return [name for name in names if _next_column(name, names) and not re.fullmatch(_NO_STATE, name)]


def state_names(names: Sequence[str]) -> list[str]:
    """The state's columns: `obs_0`, … if present; else each X that has a next X; else those called a state."""
    numbered = [_numbered(stem, names) for stem in _STATE]
    whole = [name for name in _STATE if name in names][:1]
    usual = next(filter(None, [whole, *numbered]), [])
    paired = _paired(names)
    if numbered[0] and (not paired or set(paired) & set(numbered[0])):
        return numbered[0]
    return usual if set(paired) <= set(usual) else paired


@dataclass(frozen=True)
class Layout:
    """Which columns hold the state, the next state and each of `ROLES`, as positions in `names`.

    `next_state` is empty if the table has no such columns.
    """

    names: list[str]
    state: list[int]
    next_state: list[int]
    roles: dict[str, int]

    @classmethod
    def of(cls, header: Iterable[object], obs: Sequence[str] = ()) -> Self:
        """Find the layout of a header, or raise a `DataError` if a column is missing, repeated or ambiguous."""
        given = [str(name).strip() for name in header]
        names, found = list(map(canonical, given)), f"Found: {shortened(filter(None, given), 20)}"
        state = list(dict.fromkeys(map(canonical, obs))) or state_names(names)
        if not state:
            raise DataError(
                "no columns look like a state. Call them obs_0… and next_obs_0…, or X and next_X, or name them with "
                f"--obs (obs in Python and in a config). {found}"
            )
        partners = [_next_column(name, names) for name in state]
        next_state = [each or f"next_{name}" for name, each in zip(state, partners, strict=True) if any(partners)]
        free = [name for name in names if name not in state and name not in next_state]
        roles = {role: name for role, known in ROLES.items() for name in known[::-1] if name in free}
        if next_state:
            roles.pop("step", None)
        if "done" in roles and not {"terminated", "truncated"} & set(roles):
            raise DataError(
                f"column {roles['done']} is ambiguous: the value is 0 after a termination, but not after a time limit. "
                "Rename it to terminated if no episode met a time limit, or add a column truncated that marks those "
                "that did."
            )
        ends = roles.get("terminated") or roles.get("done", "terminated")
        for name in [*state, *next_state, roles.get("reward", "reward"), ends, *roles.values()]:
            if name not in names:
                raise DataError(f"column {name} is missing. A log needs a state, reward and terminated. {found}")
            if names.count(name) > 1:
                raise DataError(f"column {name} appears twice. Rename the one that should be ignored.")
        places = {role: names.index(name) for role, name in roles.items()}
        return cls(given, list(map(names.index, state)), list(map(names.index, next_state)), places)

    @property
    def used(self) -> list[int]:
        return [*self.state, *self.next_state, *self.roles.values()]

    @property
    def ignored(self) -> list[str]:
        used = set(self.used)
        return [name for place, name in enumerate(self.names) if name and place not in used]

    @property
    def ignored_states(self) -> list[str]:
        """The ignored columns that have a column for the next step, as a state has."""
        paired = _paired(list(map(canonical, self.ignored)))
        return [name for name in self.ignored if canonical(name) in paired]

    @property
    def unpaired_next(self) -> list[str]:
        """The ignored columns for the next step that have no column for this step."""
        names = list(map(canonical, self.names))
        stems = {name: canonical(name).removeprefix("next_") for name in self.ignored}
        return [name for name, stem in stems.items() if stem not in names and not re.fullmatch(_NO_STATE, stem)]

    def __str__(self) -> str:
        state, following = (shortened(self.names[i] for i in each) for each in (self.state, self.next_state))
        others = shortened(self.names[i] for i in self.roles.values())
        return (
            f"State: {state}. Next state: {following or 'that of the following row'}. Also used: {others}. "
            f"Ignored: {shortened(self.ignored, 20) or 'none'}."
        )
