"""Collect an environment's episodes, a path to train on and two sets to test on, and find their true values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.pipeline.progress import Progress
from neural_td.tasks import truth
from neural_td.tasks.behaviour import EpsilonGreedy
from neural_td.tasks.environments import Environment
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.recipes import EPISODES
from neural_td.tasks.repeats import NotRestored, Recorded, Repeater
from neural_td.tasks.rollouts import Actor, episode_returns, rollouts
from neural_td.tasks.sampling import sampled
from neural_td.tasks.sizes import MOST_HELD_OUT_ROWS, TEST_SPLITS, Collection
from neural_td.tasks.table import NoTable, exact_model
from neural_td.tasks.trial import episodes_repeat, rollout_in
from neural_td.watching import note_rehearsal

_MOST_EPISODES = 2000
_PROBED_PER_ROW, _LEAST_PROBES = 4, 5
_NOT_RESTORED = "Replaying an episode's seed and actions leads to other states, so a true value is one noisy return."


def _is_random(environment: Environment, actor: Actor, plan: Collection) -> bool:
    """Whether two rollouts from one start ever differ, when the task and the policy use different random seeds.

    This shows noise from a generator that we cannot see, such as a compiled simulator's. Noise may be rare, so pairs
    are compared over several times as many steps as there are test rows.
    """
    left = _PROBED_PER_ROW * plan.held_out_steps
    steps = min(environment.limit(), max(200, left // _LEAST_PROBES))
    with environment.unlimited() as first, environment.unlimited() as second:
        for start in range(_MOST_EPISODES):
            one = rollout_in(first, actor, start, [plan.seed, 1, start], steps)
            other = rollout_in(second, actor, start, [plan.seed, 2, start], steps)
            if one != other or ((left := left - len(one)) <= 0 and start + 1 >= _LEAST_PROBES):
                break
    return one != other


@dataclass
class _Collector:
    name: str
    environment: Environment
    actor: Actor
    plan: Collection
    folder: Path

    def __post_init__(self) -> None:
        self._space, actions = self.environment.spaces()
        self.explorer = EpsilonGreedy(self.plan.epsilon, actions, self.actor) if self.plan.epsilon else None
        most = max(1, MOST_HELD_OUT_ROWS // self.environment.limit())
        self._episodes = min(self.plan.held_out_episodes, most)
        self.facts: dict[str, Any] = {}
        self.saw_draws = False  # whether a random number was drawn in some episode, however seldom that matters

    def _run(self, purpose: str, rows: int, episodes: int, steps: int = 0, **how: Any) -> Iterator[Recorded]:
        """Yield rollouts until they have this many rows and episodes, and `steps` steps with their tails."""
        progress, had = Progress(f"{purpose} episodes of {self.name}", max(rows, steps), "steps"), [0, 0]
        how = {"n_envs": min(self._episodes, 50), "watch_draws": not self.saw_draws} | how
        for count, each in enumerate(rollouts(self.environment, self.actor, self.plan.seed, purpose, **how), 1):
            self.saw_draws |= each[1].drew
            yield each
            had = [had[0] + each[1].length, had[1] + len(each[1].rewards)]
            progress.update(min(had[bool(steps)], max(rows, steps)))
            spent = had[1] >= steps or had[0] >= MOST_HELD_OUT_ROWS or count >= _MOST_EPISODES
            if had[0] >= rows and count >= episodes and spent:
                return

    def _budget(self, split: str) -> int:
        """The steps that a split's episodes may take. Tuning needs fewer."""
        return self.plan.held_out_budget * self.plan.held_out_steps // (3 if split == "validation" else 1)

    def _counted(self, split: str, recorded: Iterator[Recorded]) -> list[Episodes]:
        parts = [rollout.episode(self._space) for _, rollout in recorded]
        self.facts |= {f"{split}_steps": sum(len(x.rewards) for x in parts), f"{split}_episodes": len(parts)}
        return parts

    def _save(self, split: str, parts: list[Episodes]) -> Episodes:
        (whole := Episodes.joined(parts)).save(self.folder / f"{split}.npz")
        return whole

    def training(self) -> Episodes:
        recorded = self._run("training", self.plan.path_steps, 1, n_envs=32, explorer=self.explorer)
        return self._save("training", self._counted("training", recorded))

    def test_episodes(self, split: str, many: bool = False) -> Episodes:
        """Write some of the target policy's episodes. With `many`, the test rows are chosen from a budget's worth."""
        rows, steps = self.plan.held_out_steps, self._budget(split) * many
        parts = self._counted(split, self._run(split, rows, self._episodes, steps, tail=self.plan.tail))
        if steps:
            parts, chosen, weights = sampled(parts, rows, self._episodes, self.plan.seed)
            truth.save_sample(self.folder, split, chosen, weights)
        return self._save(split, parts)

    def repeats(self, split: str, noisy: bool) -> bool:
        """Write returns of the target policy from the behaviour's states. False if those cannot be restored."""
        plan, counts = self.plan, (self.plan.returns_per_state, 2) if noisy else (1, 1)
        steps = plan.lookahead or plan.tail, plan.steps_per_return
        repeater = Repeater(self.environment, self.actor, self.explorer, *steps, *counts)
        most = plan.held_out_steps if split == "held_out" else -(-plan.held_out_steps // 3)
        # Environments that share a generator can only be replayed if they ran one at a time.
        for how in ({}, {"n_envs": 1}):
            sizes = most, self._episodes, self._budget(split) // 5
            recorded = list(self._run(f"{split} states", *sizes, explorer=self.explorer, **how))
            with suppress(NotRestored):
                seed = [plan.seed, TEST_SPLITS.index(split), 1]
                rows, paths = repeater.run(recorded, most, seed, f"{split} returns of {self.name}")
                truth.save_repeats(self.folder, split, rows, paths, counts[0])
                return True
        return False


def _write_tests(collector: _Collector, model: Any, noisy: bool) -> bool:
    """Write both sets of test episodes with their true values. False if those needed states that cannot be restored."""
    restored, off_policy = True, bool(collector.plan.epsilon)
    for split in TEST_SPLITS:
        truth.remove(collector.folder, split)
        episodes = collector.test_episodes(split, many=not (model or noisy or off_policy))
        if model:
            features = np.eye(model[0].size, dtype=np.float32)
            truth.save_table(collector.folder, split, model[0], features, model[1], episodes.states.argmax(axis=1))
        elif (noisy or off_policy) and restored:
            restored = collector.repeats(split, noisy)
    return restored


def _sampled_return(name: str, environment: Environment, actor: Actor, seed: int) -> dict[str, float]:
    """Measure the return of a policy that samples its actions. Its own job judged it as it acts greedily."""
    returns = episode_returns(environment, actor, seed, "judging", EPISODES)
    print(f"policy {name}: returns {returns.mean():.4g} when it samples its actions, as in these data", flush=True)
    return {"mean_return": float(returns.mean()), "return_sd": float(returns.std(ddof=1))}


def collect(name: str, environment: Environment, actor: Actor, plan: Collection, folder: Path) -> dict[str, Any]:
    """Write `training.npz`, `held_out.npz` and `validation.npz`, with whole episodes, and the best truth to be had."""
    note_rehearsal(partial(episodes_repeat, environment, actor))
    if not episodes_repeat(environment, actor):  # then nothing can show whether copies share their state
        environment = replace(environment, env_copies=1)
    noisy, notes = plan.stochastic or _is_random(environment, actor, plan), []
    collector, model = _Collector(name, environment, actor, plan, folder), None
    training = collector.training()
    try:
        model = exact_model(environment, actor, collector.explorer, training)
    except NoTable as reason:
        notes.append(f"The environment's table gives no exact values, since {reason}.")
    noisy = noisy or (collector.saw_draws and not model)
    restored = _write_tests(collector, model, noisy)
    if collector.saw_draws and not (noisy or model):  # the first draw came in a test episode
        noisy, restored = True, _write_tests(collector, model, noisy=True)
    if not restored:
        noisy, notes = True, [*notes, _NOT_RESTORED]
    facts = {"noisy": noisy} | collector.facts | ({"notes": " ".join(notes)} if notes else {})
    return facts | (_sampled_return(name, environment, actor, plan.seed) if plan.stochastic else {})
