"""What a user can say of a log, and the refusal that asks for it."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from neural_td.errors import DataError

# For some roles, a column's name or a statement.
Said = Mapping[str, str]

# What can be said in place of a column's name, by role. N is a number. Most roles can also be `none`.
STATEMENTS = {
    "terminated": "last",
    "truncated": "after:N",
    "start": "after:end any",
    "final": "after:end lost",
    "valid": "all nonzero first:N",
    "episode": "per:env",
    "env": "axis:0 axis:1 turns:N",
    "step": "reversed gaps",
    "after_end": "drop keep",
    "timing": "before after",
}


def canonical(name: object) -> str:
    """A name in lower case, with underscores in place of spaces, hyphens, dots and slashes."""
    return re.sub(r"[\s./-]+", "_", str(name).strip().lower())


def is_statement(role: str, text: str) -> bool:
    forms = STATEMENTS.get(role, "").replace("N", r"[1-9]\d{0,8}").split()
    return any(re.fullmatch(form, text) for form in forms) or (text == "none" and role not in ("obs", "reward"))


def what_is_said(columns: Mapping[str, str | Sequence[str] | None], obs: str | Sequence[str] = ()) -> Said:
    """Join the arguments `columns` and `obs`, with one text for each role."""
    if not isinstance(columns, Mapping):
        raise DataError(f"columns must be a dict, as in {{'reward': 'pay'}}, not {columns!r}")
    given = ({"obs": obs} if len(obs) else {}) | {role: "none" if x is None else x for role, x in columns.items()}
    return {canonical(role): ",".join(map(str, np.atleast_1d(names))).strip() for role, names in given.items()}


def options(said: Said) -> str:
    """Format roles and their columns as options of the command, quoted for a shell."""
    return " ".join(
        f"--by {shlex.quote(name)}" if role == "policy" else f"--column {shlex.quote(f'{role}={name}')}"
        for role, name in said.items()
    )


def _arguments(said: Said) -> str:
    """Format roles and their columns as arguments of `evaluate`."""
    columns = {role: name for role, name in said.items() if role != "policy"}
    parts = [f"columns={columns}"] if columns else []
    if "policy" in said:
        parts.append(f"by={said['policy']!r}")
    return ", ".join(parts)


class Unsettled(DataError):
    """A refusal that the user can settle by saying what the log means.

    Attributes:
        problem: The cause.
        choices: For each possible meaning, what to say.
        said: What the user has said already.
    """

    def __init__(self, problem: str, choices: Mapping[str, Said], said: Said) -> None:
        self.problem, self.choices, self.said = problem, choices, said

    def worded(self, wording: Callable[[Said], str]) -> str:
        """The message, with each choice in the form that `wording` gives it."""
        return "\n".join([self.problem, *(f"{case}:\n  {wording(said)}" for case, said in self.choices.items())])

    def __str__(self) -> str:
        return self.worded(lambda more: _arguments({**self.said, **more}))
