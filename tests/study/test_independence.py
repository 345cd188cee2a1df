"""A method whose runs are not independent is refused, however it keeps its state."""

import numpy as np
import pytest
import torch

import neural_td as ntd

STUDY = {"widths": [4], "depths": [1], "seeds": 3, "steps": 200, "log_every": 100}
STUDY["tasks"] = {"t": {"problem": "linear_quadratic", "path_steps": 400, "held_out_steps": 20}}


def linear_td(first_weights):
    class Linear:
        def __init__(self, network, gamma, step_size, rng):
            self.first, self.gamma = first_weights(network.input_dim, rng), gamma
            self.weights = self.first

        def learn(self, rows):
            errors = rows.rewards + (self.gamma * rows.next_states - rows.states) @ self.weights
            self.weights += 0.01 * errors @ rows.states

        def value(self, states):
            return states @ self.weights

    return Linear


def test_fresh_weights_pass():
    assert len(ntd.compare({"mine": linear_td(lambda size, rng: rng.normal(size=size))}, **STUDY).runs) == 12


def test_weights_that_stay_in_a_cache_are_refused_before_any_job():
    cache = {}
    with pytest.raises(ValueError, match=r"arms\.mine: .* before it had learned anything.* in a cache"):
        ntd.compare({"mine": linear_td(lambda size, rng: cache.setdefault(size, np.zeros(size)))}, **STUDY)


def test_a_generator_with_no_seed_is_refused():
    with pytest.raises(ValueError, match="a random generator with no seed"):
        ntd.compare({"mine": linear_td(lambda size, rng: np.random.default_rng().normal(size=size))}, **STUDY)


def test_state_that_shows_only_in_real_runs_is_refused_by_the_job():
    class Replaying(linear_td(lambda size, rng: np.zeros(size))):
        buffer = []  # noqa: RUF012 (the mistake)

        def learn(self, rows):
            if len(rows) >= 100:  # the trial before the jobs has fewer
                self.buffer.append(rows)
            for each in self.buffer:
                super().learn(each)

    with pytest.raises(ValueError, match=r"^\S*Replaying gave another result .* after it had learned"):
        ntd.compare({"mine": Replaying}, **STUDY)


def test_a_metric_that_remembers_is_refused():
    seen = []

    def worst_so_far(values, true_values, weights):
        seen.append(np.abs(values - true_values).max())
        return max(seen)

    with pytest.raises(ValueError, match=r"metrics\.worst: .* for the same values"):
        ntd.compare({}, **STUDY, metrics={"worst": worst_so_far})


def test_a_method_that_saves_and_loads_its_own_checkpoint_passes(tmp_path):
    class Saving(linear_td(lambda size, rng: np.zeros(size))):
        def __init__(self, *given, checkpoint):
            super().__init__(*given)
            self.checkpoint = checkpoint

        def learn(self, rows):
            super().learn(rows)
            torch.save(torch.tensor(self.weights), self.checkpoint)
            self.weights = torch.load(self.checkpoint).numpy()

    arms = {"mine": {"method": Saving, "settings": {"checkpoint": str(tmp_path / "last.pt")}}}
    first, again = (ntd.compare(arms, **STUDY).runs["value_error"] for _ in range(2))
    assert first.equals(again)
