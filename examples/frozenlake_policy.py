"""A careful policy for the slippery 4×4 FrozenLake: where it can, it faces away from the holes."""

LEFT, DOWN, RIGHT, UP = range(4)
ACTIONS = [
    *(LEFT, UP, UP, UP),
    *(LEFT, LEFT, LEFT, LEFT),
    *(UP, DOWN, LEFT, LEFT),
    *(LEFT, RIGHT, DOWN, LEFT),
]


def act(observation: int) -> int:
    return ACTIONS[observation]
