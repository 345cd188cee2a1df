"""Seed the random generators that an environment or a policy keeps besides the one that we give it."""

import pickle
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import Space, Wrapper

_PLAIN_GENERATORS = np.random.Generator | np.random.RandomState | random.Random
_GENERATORS = _PLAIN_GENERATORS | Space
# A longer list or dict holds data, and searching it at every reset would be slow.
_MOST_MEMBERS = 32


def _generators_in(owner: Any, depth: int) -> Iterator[Any]:
    """The generators among an object's attributes, in its short lists and dicts, and in the plain objects it holds."""
    torch = sys.modules.get("torch")
    for each in list(getattr(owner, "__dict__", {}).values()):
        if isinstance(each, _GENERATORS) or (torch and isinstance(each, torch.Generator)):
            yield each
        elif isinstance(each, dict | list | tuple):
            members = each.values() if isinstance(each, dict) else each
            if len(members) <= _MOST_MEMBERS:
                yield from (member for member in members if isinstance(member, _PLAIN_GENERATORS))
        elif depth and not callable(each) and not isinstance(each, type(sys)):
            yield from _generators_in(each, depth - 1)


def wrapper_stack(owner: Any) -> list[Any]:
    """An environment and each of its wrappers, from the innermost out."""
    return [*wrapper_stack(owner.env), owner] if isinstance(owner, Wrapper) else [owner]


def _generators_of(owner: Any) -> list[Any]:
    """The generators that an environment or function keeps: on itself, its class or its module."""
    found: list[Any] = []
    for each in wrapper_stack(owner):
        module = sys.modules.get(getattr(each, "__module__", ""))
        found += chain(_generators_in(module, 0), _generators_in(type(each), 0), _generators_in(each, 2))
    return list({id(each): each for each in found}.values())


def _state(generator: Any) -> Any:
    if isinstance(generator, Space):
        generator = generator._np_random  # its public attribute would make one if there is none
    if hasattr(generator, "manual_seed"):
        return generator.get_state().numpy()
    return generator


def random_state(owners: Iterable[Any] = (), rng: np.random.Generator | None = None) -> bytes:
    """The state of `rng`, of the global generators and of those that the owners keep. Any draw from one changes it."""
    torch = sys.modules.get("torch")
    kept = [_state(generator) for owner in owners for generator in _generators_of(owner)]
    shared = [random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy()]  # noqa: NPY002
    return pickle.dumps([rng and rng.bit_generator.state, kept, shared])


def reseed(owner: Any, seed: Any) -> None:
    """Seed, in place, the generators that an environment or function keeps."""
    found = _generators_of(owner)
    for generator, number in zip(found, np.random.SeedSequence(seed).generate_state(len(found)).tolist(), strict=True):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(number).state
        elif hasattr(generator, "manual_seed"):
            generator.manual_seed(number)
        else:
            generator.seed(number)
