"""Find the role of each column of a table, from what the user says and from its name."""

import re
from collections.abc import Collection, Iterable, Mapping

from neural_td.errors import DataError
from neural_td.logs.layouts import GYM_MANIPULATOR, LIBRARIES, STATES, USUAL
from neural_td.logs.said import STATEMENTS, Said, Unsettled, canonical, is_statement

ENDS = ("terminated", "truncated", "done")
FLAGS = (*ENDS, "start", "final", "valid")
LISTS = ("obs", "next_obs", "context", "ignore")  # these take several columns
ROLES = (*LISTS, *USUAL, "policy", "after_end", "timing")
MAX_ROWS, MAX_ENTRIES, MAX_FEATURES = 5_000_000, 50_000_000, 1000
_NEXT = ("next_{}", "{}_next", "new_{}", "next{}")
# These are no part of the state, even if they have a column for the next step too.
_NO_STATE = r"(action|act|reward|done|terminated|truncated|episode)s?(_?\d+)?|infos?_.*"


def check_size(rows: int, features: int) -> None:
    """Raise a `DataError` if a log has too many rows or features."""
    if features > MAX_FEATURES:
        raise DataError(f"there are {features:,} features, past the limit of {MAX_FEATURES:,}")
    if rows > (most := min(MAX_ROWS, MAX_ENTRIES // max(features, 1))):
        raise DataError(f"the limit is {most:,} rows, with states of size {features}. Keep fewer episodes.")


def shortened(names: Iterable[str], most: int = 12) -> str:
    """Join names for a message, shortening long names and lists of more than `most`."""
    shown = [name if len(name) <= 40 else f"{name[:40]}…" for name in names]
    if len(shown) <= most:
        return ", ".join(shown)
    return f"{', '.join(shown[: most - 1])}, … {shown[-1]} ({len(shown):,} in all)"


def _next_column(name: str, names: Collection[str]) -> str | None:
    """The name of the column that holds this one's value at the next step, or None."""
    forms = [form.format(stem) for stem in [name, *(STATES if name in STATES else ())] for form in _NEXT]
    forms += [f"{stem}_next_{rest}" for stem, _, rest in (name.partition("_"), name.rpartition("_"))]
    return next((each for each in forms if each in names), None)


def _numbered(stem: str, names: Iterable[str]) -> list[str]:
    """The names `stem_0`, `stem_1`, … (or from 1) up to the highest that is present, missing ones included."""
    found = [int(match[2]) for name in names if (match := re.fullmatch(rf"(next_)?{stem}_(\d{{1,5}})", name))]
    return [f"{stem}_{i}" for i in range(min(1, *found), max(found) + 1)] if found else []


def state_names(header: Iterable[str]) -> list[str]:
    """The state's columns: those called a state, such as `obs_0`, …, and each X that has a next X."""
    names = dict.fromkeys(header)
    first, *numbered = (_numbered(stem, names) for stem in STATES)
    usual = next(filter(None, [first, [name for name in STATES if name in names][:1], *numbered]), [])
    others = _NO_STATE + r"|a|values?" * bool(usual or "s" in names)  # beside a state, an action and a critic's value
    paired = [name for name in names if _next_column(name, names) and not re.fullmatch(others, name)]
    return list(dict.fromkeys(usual + paired))


class Layout:
    """Which columns of a header hold the state, the next state and the other roles.

    Attributes:
        names: The columns' names.
        state: The positions of the state's columns.
        next_state: Those of the next state's. Empty if there are none.
        context: Those of the columns that the user added to the state.
        roles: The position of each other role's column.
        prefixes: For each of those, what stands before its name, such as `not:` or `next:`.
        statements: What the user said in place of a name, such as `none`.
    """

    def __init__(self, header: Iterable[object], said: Said) -> None:
        self.names, self.said = [str(name).strip() for name in header], said
        self._keys = list(map(canonical, self.names))
        if unknown := [role for role in said if role not in ROLES]:
            raise DataError(f"{unknown[0]} is no role of a column. The roles are {', '.join(ROLES)}.")
        self.statements = {role: text for role, text in said.items() if self._is_statement(role, text)}
        self.roles, self.prefixes = dict[str, int](), dict[str, str]()
        for role in [each for each in said if each not in {*self.statements, *LISTS}]:
            self._assign(role, said[role])
        self.context, self._set_aside = (self._listed(role) for role in ("context", "ignore"))
        of_library = self._assign_by_library()
        self.state, self.next_state = self._find_states(of_library)
        states = {*self.state, *self.next_state}
        for role, names in USUAL.items():  # beside flags under "next", the plain ones are those of the step before
            for name in names.split() if not (role in ENDS and self._under_next) else ():
                self._offer(role, name, states)
        self._check_roles()

    def _is_statement(self, role: str, text: str) -> bool:
        """Whether the user gave a statement, and not a name. A column that is called `last`, say, keeps its name."""
        return is_statement(role, text) and (text in ("none", "all") or role not in USUAL or text not in self._keys)

    def _listed(self, role: str) -> list[int]:
        names = self.said[role].split(",") if role in self.said and role not in self.statements else []
        return [self._place(role, name) for name in names]

    def _place(self, role: str, name: str) -> int:
        """The position of a role's column, which must appear exactly once."""
        if (key := canonical(name)) not in self._keys:
            raise self.unsettled(f"column {name} is missing.", {"If it has another name": {role: "NAME"}})
        if self._keys.count(key) > 1:
            raise DataError(f"column {name} appears twice. Rename the one that should be ignored.")
        return self._keys.index(key)

    def _assign(self, role: str, given: str) -> None:
        if role in ("after_end", "timing") or re.match("(after|first|turns|per|axis):", given):
            forms = STATEMENTS.get(role, "none").replace("N", "500").split()
            raise DataError(f"{role}={given} is not understood. Give {' or '.join(f'{role}={x}' for x in forms)}.")
        name = re.sub(r"^((not|next|previous|this|reused):)+", "", given)
        self.roles[role], self.prefixes[role] = self._place(role, name), given[: len(given) - len(name)]
        allowed = {"reward": "next|previous|this", "episode": "this|reused"}.get(role, "")
        if not re.fullmatch(f"(({'not|next|previous|this' if role in FLAGS else allowed}):)*", self.prefixes[role]):
            raise DataError(f"{role}={given}: only a flag can be inverted, and only a flag or the reward moved")

    def _replaced(self, role: str) -> bool:
        """Whether the user's statement takes the place of the role's column. Those about ends add to it."""
        return role in self.statements and (self.says(role, "none") or role not in ENDS)

    def _offer(self, role: str, given: str, taken: Collection[int] = ()) -> None:
        """Give a role to a column, if the log has it and both are still free."""
        name, free = given.rpartition(":")[2], role not in self.roles and not self._replaced(role)
        taken = {*self.roles.values(), *self.context, *self._set_aside, *taken}
        if free and name in self._keys and self._keys.index(name) not in taken:
            self._assign(role, given)

    def _assign_by_library(self) -> dict[str, str]:
        """Give the roles that a known library's names imply, and return its entry of `LIBRARIES`."""
        entry: dict[str, str] = {}
        for sign, roles in LIBRARIES.values():
            if set(sign.split("|")) & set(self._keys):
                entry = dict(each.split("=") for each in roles.split()) | entry
        for role in [each for each in USUAL if each in entry]:
            self._offer(role, entry[role])
        self._under_next = any(
            self.roles.get(x) == self._keys.index(f"next_{x}") for x in ENDS if f"next_{x}" in self._keys
        )
        return entry

    def _find_states(self, of_library: Said) -> tuple[list[int], list[int]]:
        taken = {*self.roles.values(), *self.context, *self._set_aside}
        free = dict.fromkeys(key for place, key in enumerate(self._keys) if place not in taken)
        state = list(dict.fromkeys(self.said["obs"].split(","))) if "obs" in self.said else state_names(free)
        state = state or [name for name in of_library.get("obs", "").split(",") if name and name in free]
        if not state:
            problem = "no columns look like a state, such as obs_0 and obs_1, or X beside next_X."
            raise self.unsettled(problem, {"Name them (or use --obs)": {"obs": "NAME,NAME"}})
        check_size(0, len(state))
        partners = [_next_column(canonical(name), free) for name in state]
        following = list(filter(None, partners))
        if "next_obs" in self.said:
            following = [] if "next_obs" in self.statements else self.said["next_obs"].split(",")
        elif following and None in partners:
            alone = [name for name, partner in zip(state, partners, strict=True) if not partner]
            choices = {"If the state is the columns without one": {"obs": ",".join(alone)}}
            choices["If it is the others"] = {"obs": ",".join(name for name in state if name not in alone)}
            choices["If it is all, and the following row has the next state"] = {"next_obs": "none"}
            problem = f"column next_{alone[0]} is missing, though {following[0]} gives a next state."
            self._place("obs", alone[0])  # it may be missing itself
            raise self.unsettled(problem, choices)
        if following and len(following) != len(state):
            raise DataError(f"next_obs must name a column for each of {shortened(state)}")
        return [self._place("obs", name) for name in state], [self._place("next_obs", name) for name in following]

    def _check_roles(self) -> None:
        if "reward" not in self.roles:
            self._place("reward", "reward")
        if "reward" not in self.said and "reward" in map(canonical, self.ignored.values()):
            choices = {
                f"If {name} is that of the row's step": {"reward": name} for name in ("reward", self.spec("reward"))
            }
            raise self.unsettled("two columns could be the reward.", choices)
        if self.says("timing", "after") and self.next_state:
            raise self.unsettled(
                "timing=after is for a log without next states.", {"To ignore them": {"next_obs": "none"}}
            )
        self._check_ends_and_timing()

    def _check_ends_and_timing(self) -> None:
        """Refuse a lone `done`, and a dataset that LeRobot's gym_manipulator may have written, in one message."""
        problems, choices = list[str](), {"If": dict[str, str]()}
        if [role for role in ENDS if role in self.roles | self.statements] == ["done"]:
            done = self.spec("done")
            problems.append(
                f"column {done} is ambiguous: the value is 0 after a termination, but not after a time limit."
            )
            choices = {"If the task itself ended at each": {"terminated": done}}
            choices["If a time limit ended each"] = {"truncated": done}
            choices["If it is either, with a time limit of N steps"] = {"truncated": "after:N"}
            choices["If it is either, and a column marks the time limits"] = {"truncated": "NAME"}
        always, never = (set(names.split()) for names in GYM_MANIPULATOR)
        may_be_late = always <= set(self._keys) and never.isdisjoint(self._keys) and not self.next_state
        if may_be_late and "timing" not in self.said:
            problems.append("LeRobot's gym_manipulator stored the observation from after each step before version 0.6.")
            choices = {
                f"{case}{', and' if said else ''} observations are from {timing} the step": said | {"timing": timing}
                for timing in ("after", "before")
                for case, said in choices.items()
            }
        if problems:
            raise self.unsettled(" ".join(problems), choices)

    def unsettled(self, problem: str, choices: Mapping[str, Said]) -> Unsettled:
        """The refusal for a problem. If a choice needs a column's name, the message lists the names."""
        if any("NAME" in text for said in choices.values() for text in said.values()):
            problem += f" Found: {shortened(filter(None, self.names), 30)}."
        return Unsettled(problem, choices, self.said)

    def says(self, role: str, statement: str) -> bool:
        """Whether the user made this statement. `valid=all` also says that no row follows the end of its episode."""
        if (role, statement) == ("after_end", "keep") and self.says("valid", "all"):
            return role not in self.statements or self.statements[role] == statement
        return self.statements.get(role) == statement

    def number(self, role: str, word: str) -> int | None:
        """The number in a statement such as `truncated=after:500`, if the user made it."""
        given, _, number = self.statements.get(role, "").partition(":")
        return int(number) if given == word and number.isdecimal() else None

    def spec(self, role: str) -> str:
        """A role's column, as the user would give it."""
        return self.prefixes[role] + self.names[self.roles[role]]

    def moved(self, prefix: str, roles: Iterable[str] = ENDS) -> dict[str, str]:
        """What to say to put a prefix, such as `next`, before the columns of those roles that have one."""
        specs = {role: f"{prefix}:{self.spec(role)}" for role in roles if role in self.roles}
        return {role: spec.removeprefix("not:not:") for role, spec in specs.items()}

    def without(self, *roles: str) -> dict[str, str]:
        """What to say to set aside the columns of those roles that have one."""
        return {role: "none" for role in roles if role in self.roles}

    def adding(self, role: str, names: Iterable[str]) -> dict[str, str]:
        """What to say to add columns to a role that takes several."""
        return {role: ",".join([*(self.names[place] for place in self._listed(role)), *names])}

    @property
    def ignored(self) -> dict[int, str]:
        """The columns that have no role, by position."""
        used = {*self.state, *self.next_state, *self.context, *self.roles.values()}
        return {place: name for place, name in enumerate(self.names) if name and place not in used}

    @property
    def unexplained(self) -> list[int]:
        """The positions of the ignored columns of which the user said nothing."""
        return [place for place in self.ignored if place not in self._set_aside]

    def __str__(self) -> str:
        state = shortened(self.names[i] for i in [*self.state, *self.context])
        following = shortened(self.names[i] for i in self.next_state)
        specs = [*((role, self.spec(role)) for role in ROLES if role in self.roles), *self.statements.items()]
        others = ", ".join(role if role == name else f"{role}={name}" for role, name in specs)
        return (
            f"State: {state}. Next state: {following or 'that of the following row'}. Also used: {others}. "
            f"Ignored: {shortened(self.ignored.values(), 20) or 'none'}."
        )
