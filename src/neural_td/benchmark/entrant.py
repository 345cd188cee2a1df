"""Turn a user's method into an arm of the published race, and check that it runs."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import cloudpickle

from neural_td.core.run_spec import PAPERS_NETWORK
from neural_td.errors import StudyError
from neural_td.files import PACKAGE
from neural_td.rules.registry import SHIPPED, method_named, method_of
from neural_td.rules.rule_method import network_files, rule_files
from neural_td.storage.digests import code_digest, guarded
from neural_td.study import catalog
from neural_td.study.checks import check_arm
from neural_td.study.config import StudyConfig, parse_config
from neural_td.study.config.arms import PAPER_ARMS, RESERVED_ARGUMENTS
from neural_td.study.config.fields import REFERENCE, is_number, nearest
from neural_td.study.config.own_parts import BUILT_IN_NETWORKS
from neural_td.study.plan import Plan
from neural_td.user_code import named


@dataclass(frozen=True)
class CheckedMethod:
    """A method that has passed its check.

    Attributes:
        arm: Its arm, with every key filled in.
        job_arguments: What each of its TD jobs is given: its `classes`, its `inputs`, and the digest of its `code`.
        warnings: What the check found.
        untuned: The numeric settings of a user's class that keep their defaults.
        uses_jax: Whether some of its runs are in JAX.
        uses_gpu: Whether some of its runs could use a GPU, with the libraries that are installed.
    """

    arm: dict[str, Any]
    job_arguments: dict[str, Any]
    warnings: list[str]
    untuned: list[str]
    uses_jax: bool
    uses_gpu: bool


def reference_to(method: Any) -> tuple[str, dict[str, Any]]:
    """Return the name by which a config knows a method, and the `classes` that its jobs need.

    Those hold the class itself, under that name, if another process could not import it, as with a notebook's.
    """
    if isinstance(method, str):
        if not (method in SHIPPED or re.fullmatch(REFERENCE, method)):
            raise StudyError(
                f"unknown method {method!r}. Your own method must be module:Class, as my_rule:Mine for the class Mine "
                f"in my_rule.py. The built-in methods are {', '.join(SHIPPED)}."
            )
        return method, {}
    if not inspect.isclass(method):
        raise StudyError(f"give the method's class, not {method!r:.60}. Put its keyword arguments in `settings`.")
    module = method.__module__
    name = method.__name__
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is method:
        return f"{module}:{name}", {}
    return f"python:{name}", {f"python:{name}": method}


def _with_equal_budget(arm: dict[str, Any]) -> dict[str, Any]:
    """Make each list under `tune` a search within the race's trials. A config would try all of a list's values."""
    if not isinstance(arm.get("tune"), dict):
        return arm
    tune = {key: {"values": list(how)} if isinstance(how, list | tuple) else how for key, how in arm["tune"].items()}
    return arm | {"tune": tune}


def alone_in(race: StudyConfig, name: str, arm: dict[str, Any]) -> StudyConfig:
    """Return the race's config with an entrant as its only arm.

    A shipped method that cannot run on the race's network gets the paper's.
    """
    method = method_named(arm["method"])
    if method.has_network and not method.can_run_as_rule and race.network not in BUILT_IN_NETWORKS:
        arm = {"network": PAPERS_NETWORK} | arm
    arms = dict.fromkeys(PAPER_ARMS) | {name: _with_equal_budget(arm)}
    config: dict[str, Any] = race.model_dump() | {"arms": arms, "baseline": name}
    config["race"] |= {"entrants": [name], "balls": {}, "classics": False}
    return parse_config(config)


def _check_keywords(method_class: Any, keys: list[str]) -> None:
    """Refuse a setting that the class does not take."""
    parameters = inspect.signature(method_class).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    known = [*parameters, "step_size", "radius"]
    for key in keys:
        if key not in known:
            raise StudyError(f"{method_class.__name__} has no setting {key!r}; {nearest(key, known)}")


def _takes_a_number(parameter: inspect.Parameter) -> bool:
    """Whether a parameter's default or its annotation says that it is a number."""
    return is_number(parameter.default) or parameter.annotation in (int, float, "int", "float")


@contextmanager
def blaming_text_settings(arm: dict[str, Any], classes: Mapping[str, Any]) -> Iterator[None]:
    """If an arm's method fails in the block, first name any setting that is text where the class takes a number.

    Such a setting is not refused beforehand, since a class may take a word such as "auto" as well as a number.
    """
    try:
        yield
    except StudyError as error:
        if arm["method"] in SHIPPED:  # its settings were checked against their ranges
            raise
        parameters = inspect.signature(classes.get(arm["method"]) or named(arm["method"])).parameters
        for key, value in arm["settings"].items():
            if isinstance(value, str) and key in parameters and _takes_a_number(parameters[key]):
                raise StudyError(
                    f"the setting {key} is the text {value!r}, but the method expects a number. Give a number.\n"
                    f"With the text, {error}"
                ) from None
        raise


def _description(method_class: Any, reference: str, unchanged_defaults: dict[str, Any]) -> str:
    """Describe a method for the report, by its class's docstring and the defaults that it keeps."""
    docstring = vars(method_class).get("__doc__") or ""  # not one that it inherits
    first_paragraph = inspect.cleandoc(docstring).partition("\n\n")[0]
    description = first_paragraph.rstrip(".") or reference
    if unchanged_defaults:
        defaults = "; ".join(f"{key} {value}" for key, value in unchanged_defaults.items())
        description += f" (by default {defaults})"
    return textwrap.shorten(description, 200)


def _defaults(method_class: Any) -> dict[str, Any]:
    """Return those defaults of a class's settings that are numbers or text."""
    return {
        key: parameter.default
        for key, parameter in inspect.signature(method_class).parameters.items()
        if isinstance(parameter.default, int | float | str)
    }


def completed_from_class(arm: dict[str, Any], method_class: Any) -> dict[str, Any]:
    """Give an arm a description from its class. A tuned setting that has no value starts from the class's default."""
    settings = arm.get("settings") or {}
    tuned_keys = list(arm["tune"]) if isinstance(arm.get("tune"), dict | list) else []
    _check_keywords(method_class, [*settings, *tuned_keys])
    defaults = _defaults(method_class)
    starts = {key: value for key, value in defaults.items() if key in tuned_keys}
    unchanged = {key: value for key, value in defaults.items() if key not in tuned_keys and key not in settings}
    description = _description(method_class, arm["method"], unchanged)
    return {"description": description} | arm | {"settings": starts | settings}


def arguments_of_jobs(plan: Plan, name: str, classes: Mapping[str, Any]) -> dict[str, Any]:
    """Return what each TD job of the arm `name` is given. A job keeps earlier runs only if its `code` is the same."""
    if classes:  # such a method has no files, but its network may have
        users_files = network_files(plan.study.network_of(plan.study.all_arms[name]))
    else:
        users_files = plan.method_files([name])
    code = code_digest(PACKAGE / "study/stages/td.py", *rule_files(), *users_files)
    for method_class in classes.values():
        # The pickle holds the class's code, and also a random id, which must not count.
        pickled = re.sub(rb"[0-9a-f]{32}", b"", cloudpickle.dumps(method_class))
        code += sha256(pickled).hexdigest()
    return {"classes": classes, "inputs": guarded(users_files), "code": code}


def check_method(
    race: StudyConfig, name: str, arm: dict[str, Any], classes: Mapping[str, Any], features: Mapping[str, int]
) -> CheckedMethod:
    """Complete an arm, and let it learn from a few made-up rows.

    Call it in a new process, which reads the user's code afresh.
    """
    reference = arm["method"]
    if callable(arm.get("network")):
        raise StudyError(
            "network: a race takes a name, not a function. Give mlp, or my_rule:make for `make` in my_rule.py."
        )
    untuned = []
    if reference not in SHIPPED:
        method_class = classes.get(reference) or named(reference)
        arm = completed_from_class(arm, method_class)
        numeric = [key for key, default in _defaults(method_class).items() if is_number(default)]
        given = [*RESERVED_ARGUMENTS, *arm["settings"]]  # a tuned setting has its start under `settings`
        untuned = [key for key in numeric if key not in given]
    plan = catalog.plan_to_run(alone_in(race, name, arm), classes, features)
    with blaming_text_settings(arm, classes):
        warnings = check_arm(plan, name, classes)
    methods = [method_of(cell.spec, classes) for cell in plan.cells if cell.arm == name]
    return CheckedMethod(
        arm=plan.study.all_arms[name].model_dump(),
        job_arguments=arguments_of_jobs(plan, name, classes),
        warnings=warnings,
        untuned=untuned,
        uses_jax=any(method.uses_jax for method in methods),
        uses_gpu=any(method.uses_gpu for method in methods),
    )
