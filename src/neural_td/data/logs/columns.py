"""Find the role of each column of a table, from what the user declares and from the column's name."""

import re
from collections.abc import Collection, Iterable

from neural_td.data.logs.declarations import STATEMENTS, Choices, Declarations, Unsettled, canonical, is_statement
from neural_td.data.logs.layouts import (
    GYM_MANIPULATOR_ALWAYS,
    GYM_MANIPULATOR_NEVER,
    LIBRARIES,
    STATE_NAMES,
    USUAL_NAMES,
)
from neural_td.errors import DataError

END_ROLES = ("terminated", "truncated", "done")
FLAG_ROLES = (*END_ROLES, "start", "final", "valid")
LIST_ROLES = ("obs", "next_obs", "context", "ignore")  # these take several columns
ROLES = (*LIST_ROLES, *USUAL_NAMES, "policy", "after_end", "timing")

MAX_ROWS = 5_000_000
MAX_ENTRIES = 50_000_000
MAX_FEATURES = 1000

_NEXT_FORMS = ("next_{}", "{}_next", "new_{}", "next{}")
# These are no part of the state, even if they have a column for the next step too.
_NOT_STATE = r"(action|act|reward|done|terminated|truncated|episode)s?(_?\d+)?|infos?_.*"
# The prefixes that may stand before a role's column, as a regular expression.
_ALLOWED_PREFIXES = {
    "reward": "next|previous|this",
    "episode": "this|reused",
    **dict.fromkeys(FLAG_ROLES, "not|next|previous|this"),
}


def check_size(rows: int, features: int) -> None:
    """Raise a `DataError` if a log has too many rows or features."""
    if features > MAX_FEATURES:
        raise DataError(f"there are {features:,} features, but the limit is {MAX_FEATURES:,}. Use fewer state columns.")
    most_rows = min(MAX_ROWS, MAX_ENTRIES // max(features, 1))
    if rows > most_rows:
        raise DataError(
            f"the log is too long: the limit is {most_rows:,} rows, with states of size {features}. "
            "Keep fewer episodes."
        )


def shortened(names: Iterable[str], most: int = 12) -> str:
    """Join names for a message, shortening long names and lists of more than `most`."""
    shown = [name if len(name) <= 40 else f"{name[:40]}…" for name in names]
    if len(shown) <= most:
        return ", ".join(shown)
    return f"{', '.join(shown[: most - 1])}, … {shown[-1]} ({len(shown):,} in all)"


def _next_column(name: str, names: Collection[str]) -> str | None:
    """The name of the column that holds this column's value at the next step, or None."""
    stems = [name, *STATE_NAMES] if name in STATE_NAMES else [name]
    forms = [form.format(stem) for stem in stems for form in _NEXT_FORMS]
    forms += [f"{stem}_next_{rest}" for stem, _, rest in (name.partition("_"), name.rpartition("_"))]
    return next((form for form in forms if form in names), None)


def _numbered(stem: str, names: Iterable[str]) -> list[str]:
    """The names `stem_0`, `stem_1`, … (or from 1) up to the highest that is present, missing ones included."""
    matches = [re.fullmatch(rf"(next_)?{stem}_(\d{{1,5}})", name) for name in names]
    numbers = [int(match[2]) for match in matches if match]
    if not numbers:
        return []
    return [f"{stem}_{number}" for number in range(min(1, *numbers), max(numbers) + 1)]


def _called_a_state(names: Collection[str]) -> list[str]:
    """The columns with a usual name for a state. `obs_0`, … come first, then one such as `obs`, then `state_0`, …"""
    numbered = [_numbered(stem, names) for stem in STATE_NAMES]
    single = [name for name in STATE_NAMES if name in names][:1]
    return next((columns for columns in [numbered[0], single, *numbered[1:]] if columns), [])


def state_names(header: Iterable[str]) -> list[str]:
    """The state's columns: those called a state, such as `obs_0`, …, and each X that has a next X."""
    names = dict.fromkeys(header)
    usual = _called_a_state(names)
    not_state = _NOT_STATE
    if usual or "s" in names:  # beside a state, these are an action and a critic's value
        not_state += "|a|values?"
    paired = [name for name in names if _next_column(name, names) and not re.fullmatch(not_state, name)]
    return list(dict.fromkeys(usual + paired))


class Layout:
    """Which columns of a header hold the state, the next state and the other roles.

    Attributes:
        names: The columns' names.
        declared: All that the user declared.
        statements: The declarations that name no column, such as `step=none`.
        state: The positions of the state's columns.
        next_state: The positions of the next state's columns. Empty if there are none.
        context: The positions of the columns that the user added to the state.
        roles: The position of each other role's column.
        prefixes: For each of those roles, what stands before its column's name, such as `not:` or `next:`.
    """

    def __init__(self, header: Iterable[object], declared: Declarations) -> None:
        self.names = [str(name).strip() for name in header]
        self.declared = declared
        self._keys = [canonical(name) for name in self.names]
        unknown = [role for role in declared if role not in ROLES]
        if unknown:
            raise DataError(f"{unknown[0]} is not a role that a column can have. Use one of: {', '.join(ROLES)}.")
        self.statements = {role: text for role, text in declared.items() if self._is_statement(role, text)}
        self.roles: dict[str, int] = {}
        self.prefixes: dict[str, str] = {}

        # The user's names come first, then a known library's, and then the usual ones.
        for role, text in declared.items():
            if role not in self.statements and role not in LIST_ROLES:
                self._assign(role, text)
        self.context = self._listed("context")
        self._ignored_by_user = self._listed("ignore")
        library_names = self._assign_by_library()
        self.state, self.next_state = self._find_states(library_names)
        self._assign_by_usual_names()
        self._check_roles()

    def _is_statement(self, role: str, text: str) -> bool:
        """Whether the user gave a statement, and not a name. A column that is called `last`, say, keeps its name."""
        names_a_column = text in self._keys and role in USUAL_NAMES and text not in ("none", "all")
        return is_statement(role, text) and not names_a_column

    def _listed(self, role: str) -> list[int]:
        """The positions of the columns that the user listed for a role that takes several."""
        if role not in self.declared or role in self.statements:
            return []
        return [self._position(role, name) for name in self.declared[role].split(",")]

    def _position(self, role: str, name: str) -> int:
        """The position of a role's column, which must appear exactly once."""
        key = canonical(name)
        if key not in self._keys:
            raise self.unsettled(f"column {name} is missing.", {"If it has another name": {role: "NAME"}})
        if self._keys.count(key) > 1:
            raise DataError(f"column {name} appears twice. Rename the one that should be ignored.")
        return self._keys.index(key)

    def _taken(self) -> set[int]:
        """The positions of the columns that have a role so far, apart from the states."""
        return {*self.roles.values(), *self.context, *self._ignored_by_user}

    def _assign(self, role: str, text: str) -> None:
        """Give a role to the column that `text` names, perhaps after prefixes."""
        if role in ("after_end", "timing") or re.match("(after|first|turns|per|axis):", text):
            forms = [f"{role}={form}" for form in STATEMENTS.get(role, "none").replace("N", "500").split()]
            raise DataError(f"{role}={text} is not understood. Give {' or '.join(forms)}.")
        name = re.sub(r"^((not|next|previous|this|reused):)+", "", text)
        self.roles[role] = self._position(role, name)
        self.prefixes[role] = text.removesuffix(name)
        if not re.fullmatch(f"(({_ALLOWED_PREFIXES.get(role, '')}):)*", self.prefixes[role]):
            raise DataError(
                f"{role}={text}: this prefix does not apply to {role}. Only a flag can be inverted (not:), and only a "
                "flag or the reward can be moved (next:, previous:). Remove the prefix."
            )

    def _assign_if_free(self, role: str, text: str, state_columns: Collection[int] = ()) -> None:
        """Give a role to a column, if the log has the column and both are still free."""
        # A statement takes the place of the role's column. One about ends only adds to it, unless it is `none`.
        replaced = role in self.statements and (self.user_says(role, "none") or role not in END_ROLES)
        name = text.rpartition(":")[2]
        if role in self.roles or replaced or name not in self._keys:
            return
        if self._keys.index(name) not in {*self._taken(), *state_columns}:
            self._assign(role, text)

    def _assign_by_library(self) -> Declarations:
        """Give the roles that a known library's names imply, and return that library's name for each role."""
        library_names: dict[str, str] = {}
        for telltale_columns, declarations in LIBRARIES.values():
            if set(telltale_columns.split("|")) & set(self._keys):
                library_names = dict(pair.split("=") for pair in declarations.split()) | library_names
        for role in USUAL_NAMES:
            if role in library_names:
                self._assign_if_free(role, library_names[role])
        return library_names

    def _assign_by_usual_names(self) -> None:
        state_columns = {*self.state, *self.next_state}
        # Beside flags such as `next_done`, the plain ones are those of the step before.
        ends_are_under_next = any(
            self._keys[self.roles[role]] == f"next_{role}" for role in END_ROLES if role in self.roles
        )
        for role, names in USUAL_NAMES.items():
            if role in END_ROLES and ends_are_under_next:
                continue
            for name in names.split():
                self._assign_if_free(role, name, state_columns)

    def _find_states(self, library_names: Declarations) -> tuple[list[int], list[int]]:
        """The positions of the state's columns, and of the next state's."""
        taken = self._taken()
        free = dict.fromkeys(key for position, key in enumerate(self._keys) if position not in taken)
        state = list(dict.fromkeys(self.declared["obs"].split(","))) if "obs" in self.declared else state_names(free)
        if not state:
            state = [name for name in library_names.get("obs", "").split(",") if name and name in free]
        if not state:
            cause = "no columns look like a state, such as obs_0 and obs_1, or X beside next_X."
            raise self.unsettled(cause, {"Say which columns hold the state": {"obs": "NAME,NAME"}})
        check_size(0, len(state))

        next_state = self._next_state_names(state, free)
        if next_state and len(next_state) != len(state):
            raise DataError(f"next_obs must name a column for each of {shortened(state)}")
        state_positions = [self._position("obs", name) for name in state]
        return state_positions, [self._position("next_obs", name) for name in next_state]

    def _next_state_names(self, state: list[str], free: Collection[str]) -> list[str]:
        """The next state's columns. Refuse a log that has one for only some of the state's columns."""
        if "next_obs" in self.statements:
            return []
        if "next_obs" in self.declared:
            return self.declared["next_obs"].split(",")
        partners = {name: _next_column(canonical(name), free) for name in state}
        next_state = [partner for partner in partners.values() if partner]
        unpaired = [name for name in state if not partners[name]]
        if next_state and unpaired:
            self._position("obs", unpaired[0])  # it may be missing itself
            raise self.unsettled(
                f"column next_{unpaired[0]} is missing, though {next_state[0]} gives a next state.",
                {
                    "If the state is only the columns that have no next-state column": {"obs": ",".join(unpaired)},
                    "If the state is only the columns that have a next-state column": {
                        "obs": ",".join(name for name in state if partners[name])
                    },
                    "If the state is all these columns, and the following row has the next state": {"next_obs": "none"},
                },
            )
        return next_state

    def _check_roles(self) -> None:
        if "reward" not in self.roles:
            self._position("reward", "reward")  # refuses the log if that column is missing
        if "reward" not in self.declared and "reward" in map(canonical, self.ignored.values()):
            names = ("reward", self.column_of("reward"))
            choices: Choices = {f"If {name} is the reward of the row's step": {"reward": name} for name in names}
            raise self.unsettled("two columns could be the reward.", choices)
        if self.user_says("timing", "after") and self.next_state:
            cause = "timing=after is only for a log without next states, but this log has next states."
            raise self.unsettled(cause, {"To ignore the next states": {"next_obs": "none"}})
        self._check_ends_and_timing()

    def _check_ends_and_timing(self) -> None:
        """Refuse a lone `done`, and a dataset that LeRobot's gym_manipulator may have written, in one message."""
        causes = []
        choices: Choices = {"If": {}}
        if [role for role in END_ROLES if role in self.roles or role in self.statements] == ["done"]:
            done = self.column_of("done")
            causes.append(
                f"column {done} is ambiguous: it may mark terminations or time limits. "
                "A state's value is 0 after a termination, but not after a time limit."
            )
            choices = {
                "If the task itself ended every episode": {"terminated": done},
                "If a time limit ended every episode": {"truncated": done},
                "If both happen, with a time limit of N steps": {"truncated": "after:N"},
                "If both happen, and a column marks the time limits": {"truncated": "NAME"},
            }
        keys = set(self._keys)
        like_gym_manipulator = keys >= GYM_MANIPULATOR_ALWAYS and keys.isdisjoint(GYM_MANIPULATOR_NEVER)
        if like_gym_manipulator and not self.next_state and "timing" not in self.declared:
            joint = ", and" if causes else ""
            causes.append(
                "This log may come from LeRobot's gym_manipulator, which before version 0.6 stored the observation "
                "from after each step."
            )
            choices = {
                f"{case}{joint} observations are from {timing} the step": {**answer, "timing": timing}
                for timing in ("after", "before")
                for case, answer in choices.items()
            }
        if causes:
            raise self.unsettled(" ".join(causes), choices)

    def unsettled(self, cause: str, choices: Choices) -> Unsettled:
        """The refusal for a cause. If a choice needs a column's name, the message lists the names."""
        if any("NAME" in text for answer in choices.values() for text in answer.values()):
            cause += f" Found: {shortened(filter(None, self.names), 30)}."
        return Unsettled(cause, choices, self.declared)

    def user_says(self, role: str, statement: str) -> bool:
        """Whether the user made this statement. `valid=all` also says that no row follows the end of its episode."""
        if role == "after_end" and role not in self.statements and self.user_says("valid", "all"):
            return statement == "keep"
        return self.statements.get(role) == statement

    def stated_number(self, role: str, word: str) -> int | None:
        """The number in a statement such as `truncated=after:500`, if the user made it with this word."""
        stated_word, _, number = self.statements.get(role, "").partition(":")
        return int(number) if stated_word == word and number.isdecimal() else None

    def has_prefix(self, role: str, prefix: str) -> bool:
        """Whether a prefix, such as `this`, stands before the role's column."""
        return f"{prefix}:" in self.prefixes.get(role, "")

    def column_of(self, role: str) -> str:
        """A role's column with its prefixes, as the user would give it."""
        return self.prefixes[role] + self.names[self.roles[role]]

    def with_prefix(self, prefix: str, roles: Iterable[str] = END_ROLES) -> dict[str, str]:
        """The declarations that put a prefix, such as `next`, before the columns of those roles that have one."""
        columns = {role: f"{prefix}:{self.column_of(role)}" for role in roles if role in self.roles}
        return {role: column.removeprefix("not:not:") for role, column in columns.items()}

    def without(self, *roles: str) -> dict[str, str]:
        """The declarations that set aside the columns of those roles that have one."""
        return {role: "none" for role in roles if role in self.roles}

    def adding(self, role: str, names: Iterable[str]) -> dict[str, str]:
        """The declaration that adds columns to a role that takes several."""
        listed = [self.names[position] for position in self._listed(role)]
        return {role: ",".join([*listed, *names])}

    @property
    def ignored(self) -> dict[int, str]:
        """The columns that have no role, by position."""
        used = {*self.state, *self.next_state, *self.context, *self.roles.values()}
        return {position: name for position, name in enumerate(self.names) if name and position not in used}

    @property
    def unexplained(self) -> list[int]:
        """The positions of the ignored columns of which the user said nothing."""
        return [position for position in self.ignored if position not in self._ignored_by_user]

    def __str__(self) -> str:
        state = shortened(self.names[position] for position in [*self.state, *self.context])
        next_state = shortened(self.names[position] for position in self.next_state)
        columns = [(role, self.column_of(role)) for role in ROLES if role in self.roles]
        others = [role if role == text else f"{role}={text}" for role, text in [*columns, *self.statements.items()]]
        return (
            f"State: {state}. Next state: {next_state or 'that of the following row'}. "
            f"Also used: {', '.join(others)}. Ignored: {shortened(self.ignored.values(), 20) or 'none'}."
        )
