"""What a user can declare about a log's columns, and the refusal that asks for a declaration."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from neural_td.errors import DataError

# For some roles, the name of a column (`reward=pay`) or a statement (`truncated=after:500`).
Declarations = Mapping[str, str]
# The answers that a refusal offers: for each thing that the log may mean, what to declare.
Choices = dict[str, Declarations]

# The statements that each role takes in place of a column's name. N is a number. Most roles can also be `none`.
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
# The roles that the command takes as an option of their own, and not only through `--column`.
_OWN_OPTIONS = {"obs": "--obs", "policy": "--by"}


def canonical(name: object) -> str:
    """A name in lower case, with underscores in place of spaces, hyphens, dots and slashes."""
    return re.sub(r"[\s./-]+", "_", str(name).strip().lower())


def is_statement(role: str, text: str) -> bool:
    """Whether `text` has the form of a statement about this role."""
    if text == "none":
        return role not in ("obs", "reward")
    forms = STATEMENTS.get(role, "").replace("N", r"[1-9]\d{0,8}").split()
    return any(re.fullmatch(form, text) for form in forms)


def declarations_of(columns: Mapping[str, str | Sequence[str] | None], obs: str | Sequence[str] = ()) -> Declarations:
    """Join the user's arguments `columns` and `obs` into declarations, with one text for each role."""
    if not isinstance(columns, Mapping):
        raise DataError(f"columns must be a dict, as in {{'reward': 'pay'}}, not {columns!r}")
    by_role = {}
    if len(obs):
        by_role["obs"] = obs
    for role, names in columns.items():
        by_role[role] = "none" if names is None else names
    return {canonical(role): ",".join(map(str, np.atleast_1d(names))).strip() for role, names in by_role.items()}


def options(declared: Declarations) -> str:
    """Format declarations as options of the command, quoted for a shell."""
    arguments = []
    for role, name in declared.items():
        if role in _OWN_OPTIONS:
            arguments += [_OWN_OPTIONS[role], name]
        else:
            arguments += ["--column", f"{role}={name}"]
    return shlex.join(arguments)


def _python_arguments(declared: Declarations) -> str:
    """Format declarations as arguments of `evaluate`."""
    columns = {role: name for role, name in declared.items() if role != "policy"}
    arguments = []
    if columns:
        arguments.append(f"columns={columns}")
    if "policy" in declared:
        arguments.append(f"by={declared['policy']!r}")
    return ", ".join(arguments)


class Unsettled(DataError):
    """A refusal that the user can settle by declaring what the log means.

    Attributes:
        cause: Why the log is refused.
        choices: For each possible meaning, what to declare.
        declared: What the user has declared already.
    """

    def __init__(self, cause: str, choices: Choices, declared: Declarations) -> None:
        self.cause = cause
        self.choices = choices
        self.declared = declared

    def worded(self, wording: Callable[[Declarations], str]) -> str:
        """The message, with each choice in the form that `wording` gives it."""
        choices = [f"{case}:\n  {wording(answer)}" for case, answer in self.choices.items()]
        return "\n".join([self.cause, *choices])

    def __str__(self) -> str:
        return self.worded(lambda answer: _python_arguments({**self.declared, **answer}))
