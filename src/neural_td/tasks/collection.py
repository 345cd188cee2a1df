"""Collect a task's three sets of episodes: a path to train on, and two that training never sees."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neural_td.pipeline.progress import Progress
from neural_td.tasks.environments import Environment
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.rollouts import Actor, episodes
from neural_td.tasks.trial import short_rollout

# However long episodes are, no more are held out once they have this many rows in all.
MOST_HELD_OUT_ROWS = 200_000


@dataclass(frozen=True)
class Collection:
    """The sizes of the data to collect, and its seed. `tail` is how far an episode is run past its time limit."""

    path_steps: int
    held_out_steps: int
    tail: int
    stochastic: bool
    seed: int
    held_out_episodes: int = 1


def _is_random(environment: Environment, actor: Actor, seed: int) -> bool:
    """Whether two rollouts from one start differ, when the task and the policy use different random seeds."""
    steps = min(environment.limit(), 200)
    return any(
        short_rollout(environment, actor, start, [seed, 1], steps)
        != short_rollout(environment, actor, start, [seed, 2], steps)
        for start in range(5)
    )


def collect(name: str, environment: Environment, actor: Actor, plan: Collection, folder: Path) -> dict[str, Any]:
    """Write `training.npz`, `held_out.npz` and `validation.npz`, each with whole episodes only."""
    facts: dict[str, Any] = {"noisy": plan.stochastic or _is_random(environment, actor, plan.seed)}
    held_out = min(plan.held_out_episodes, max(1, MOST_HELD_OUT_ROWS // environment.limit()))
    for split, wanted_rows, wanted_episodes, copies, tail in [
        ("training", plan.path_steps, 1, 32, 0),
        ("held_out", plan.held_out_steps, held_out, min(held_out, 50), plan.tail),
        ("validation", plan.held_out_steps, held_out, min(held_out, 50), plan.tail),
    ]:
        parts, rows, progress = [], 0, Progress(f"{split} episodes of {name}", wanted_rows, "steps")
        for episode in episodes(environment, actor, plan.seed, split, copies, tail):
            parts.append(episode)
            rows += len(episode.rewards)
            progress.update(min(rows, wanted_rows))
            if rows >= wanted_rows and len(parts) >= wanted_episodes:
                break
        Episodes.joined(parts).save(folder / f"{split}.npz")
        facts |= {f"{split}_steps": rows, f"{split}_episodes": len(parts)}
    return facts
