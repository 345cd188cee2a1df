"""The public interface, and properties of the maths around the engines."""

import numpy as np
import oracle
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import neural_td as ntd
from neural_td.core.activations import ACTIVATIONS
from neural_td.core.held_out import HeldOut
from neural_td.core.metrics import constant_errors, errors
from neural_td.core.network import readout_gain
from neural_td.core.sampling import PathOrder, schedule
from neural_td.core.scaling import InputScaler, ValueScaler
from neural_td.errors import StudyError
from neural_td.files import writing
from neural_td.pipeline.artifacts import load_arrays, save_arrays
from neural_td.tasks.episodes import horizon

seeds = st.integers(0, 10_000)
DATA = oracle.random_path(40)
NET = ntd.Network.initialize(input_dim=5, width=16, depth=3, activation="tanh", scaling="ntk", seed=0)


def test_initialisation_is_the_papers():
    net = ntd.Network.initialize(5, 256, 3)
    assert [w.shape for w in net.weights] == [(256, 5), (256, 256), (256, 256)]
    assert set(net.readout) == {-1, 1}
    assert (net.weights[1].mean(), net.weights[1].std()) == pytest.approx((0, 1), abs=0.02)


@given(seeds, st.sampled_from(list(ACTIVATIONS)), st.sampled_from(["ntk", "literal"]))
def test_value_matches_the_oracle(seed, activation, scaling):
    net = ntd.Network.initialize(5, 7, 2, activation, scaling, seed)
    expected = oracle.value(net, list(map(torch.tensor, net.weights)), DATA.states)
    np.testing.assert_allclose(net.value(DATA.states), expected, atol=1e-12)
    assert net.value(DATA.states[3]) == pytest.approx(float(expected[3]))


@pytest.mark.parametrize("name", sorted(set(ACTIVATIONS) - {"relu"}))
def test_activation_constants(name):
    sigma, z = ACTIVATIONS[name], np.linspace(-30, 30, 600_001)
    np.testing.assert_allclose(np.gradient(sigma.value(z), z), sigma.slope(z), atol=1e-4)
    assert np.abs(sigma.slope(z)).max() == pytest.approx(sigma.lipschitz, rel=1e-3)
    assert np.abs(np.gradient(sigma.slope(z), z)).max() == pytest.approx(sigma.smoothness, rel=1e-3)


@given(seeds, st.floats(1e-3, 5), st.floats(0, 3))
def test_the_weights_never_leave_the_ball(seed, radius, step_size):
    net = ntd.Network.initialize(5, 12, 2, "tanh", seed=seed)
    run = ntd.train(net, DATA, 0.9, step_size, ntd.Ball(radius))
    assert oracle.distance(run.network.weights, net.weights) <= radius * (1 + 1e-5)


def test_a_ball_that_never_binds_changes_nothing():
    free, loose = (ntd.train(NET, DATA, 0.9, 0.1, each).network for each in (None, ntd.Ball(1e3)))
    assert oracle.distance(free.weights, loose.weights) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ntd.Network.initialize(5, 0, 3), "width"),
        (lambda: ntd.Network.initialize(5, 100_000, 3), "limit"),
        (lambda: ntd.Network.initialize(5, 8, 3, "swish"), "activation"),
        (lambda: ntd.Network.initialize(5, 8, 3, scaling="standard"), "scaling must be one of ntk, literal"),
        (lambda: readout_gain("standard", 8), "scaling must be one of"),
        (lambda: PathOrder("shuffled", 5, 0), "sampling must be one of"),
        (lambda: schedule("cosine", 0.1, 5), "step_schedule must be one of"),
        (lambda: ntd.train(NET, DATA, 0.9, 0.1, engine="jax"), "engine must be one of .*reference"),
        (lambda: ntd.Ball(-1), "radius"),
        (lambda: ntd.Ball(float("nan")), "radius"),
        (lambda: ntd.Transitions([[np.nan]], [0], [[0]]), r"states\[0, 0\]"),
        (lambda: ntd.Transitions([[0]], [0, 1], [[0]]), "rewards has 2 rows"),
        (lambda: ntd.Transitions([[0]], [0], [[0]], [0.5]), "terminated"),
        (lambda: ntd.train(NET, DATA, 1.5, 0.1), "gamma"),
        (lambda: ntd.train(NET, DATA, 0.9, -0.1), "step_size"),
        (lambda: ntd.train(NET, DATA, 0.9, 0.1, 20.0), "projection"),
        (lambda: ntd.train(NET, oracle.random_path(3, features=4), 0.9, 0.1), "4 features"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@given(seeds, st.sampled_from(["markov", "iid"]), st.integers(1, 99))
def test_the_order_of_samples_does_not_depend_on_how_steps_are_cut(seed, sampling, cut):
    order, steps = PathOrder(sampling, 70, seed), np.arange(100)
    whole = order(steps)
    assert whole.tolist() == [*order(steps[:cut]), *order(steps[cut:])]
    assert (np.diff(whole) % 70 == 1).all() == (sampling == "markov")


def test_seeds_see_different_stretches():
    assert len({PathOrder("markov", 100_000, seed)(np.arange(1))[0] for seed in range(20)}) == 20


@given(seeds)
def test_offset_and_shape_make_up_the_value_error(seed):
    rng = np.random.default_rng(seed)
    held_out = HeldOut.of(DATA, *rng.normal(-5, 1, (2, 40)), rng.random(40))
    values = rng.normal(size=len(held_out.states))
    found, shifted = errors(values, held_out, 0.9), errors(values + 7, held_out, 0.9)
    assert found["value_error"] == pytest.approx(np.hypot(found["offset_error"], found["shape_error"]))
    assert shifted["shape_error"] == pytest.approx(found["shape_error"])


def test_schedules():
    steps = np.arange(3)
    assert schedule("constant", 0.3, 100)(steps).tolist() == [0.3] * 3
    assert schedule("inverse_sqrt_horizon", 0.3, 100)(steps).tolist() == [0.1] * 3
    assert schedule("inverse_time", 6, 100)(steps).tolist() == [6, 3, 2]
    assert schedule("linear_decay", 8, 4)(steps).tolist() == [8, 6, 4]


@given(seeds)
def test_scaled_inputs_lie_in_the_unit_ball(seed):
    states = np.random.default_rng(seed).normal(5, [100, 1e-3, 0], (30, 3))
    scale = InputScaler.fit(states)
    assert np.linalg.norm(scale(states), axis=1).max() == pytest.approx(1)
    assert np.linalg.norm(scale(states * 1e3), axis=1) == pytest.approx(1)
    assert np.ptp(scale(states)[:, -1]) < 1e-12 < scale(states)[0, -1]


@given(st.floats(0, 0.99), st.floats(0.01, 100), st.booleans())
def test_scaled_rewards_have_the_scaled_values(gamma, scale, centred):
    scaler = ValueScaler.fit(DATA.rewards, DATA.terminated, gamma, scale, centred)
    onward, continues = np.linspace(-3, 3, 40), gamma * ~DATA.terminated
    backed_up = scaler.rewards(DATA.rewards, DATA.terminated) + continues * scaler.values(onward)
    np.testing.assert_allclose(scaler.raw(backed_up), DATA.rewards + continues * onward, atol=1e-9)


def test_errors_on_paper():
    data = ntd.Transitions([[0], [1]], [1, 2], [[1], [2]], [False, True])
    held_out = HeldOut.of(data, np.array([2.0, 2.0]), np.array([2.0, 0.0]))
    assert len(held_out.states) == 3
    # δ = (1 + 2 - 1, 2 - 4), and V - V* goes -1 → 2 → 0.
    expected = {"bellman_error": 4, "value_error": 2.5**0.5, "n_error": 1.25 + (9 + 4) / 8}
    expected |= {"offset_error": 0.5, "shape_error": 1.5}
    assert errors(np.array([1, 4, 99]), held_out, 0.5) == pytest.approx(expected)


@given(seeds, st.floats(-20, 20))
def test_no_constant_beats_the_best_constant(seed, constant):
    held_out = HeldOut.of(DATA, *np.random.default_rng(seed).normal(-5, 1, (2, 40)))
    other = errors(np.full(len(held_out.states), constant), held_out, 0.9)
    assert all(best <= other[name] + 1e-9 for name, best in constant_errors(held_out, 0.9).items())


@given(st.floats(0.001, 0.9999))
def test_the_horizon_leaves_a_negligible_tail(gamma):
    assert gamma ** horizon(gamma) <= 1e-4 * (1 + 1e-9) <= gamma ** (horizon(gamma) - 1) * (1 + 2e-9)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), writing(path) as temporary:
        temporary.write_text("ha")
        raise OSError("full")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("table.csv", "old")]


def test_artifacts_refuse_truncation_and_later_formats(tmp_path):
    path = tmp_path / "a.npz"
    save_arrays(path, {"format_version": 3}, x=np.ones(9))
    with pytest.raises(StudyError, match="format version 3"):
        load_arrays(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(StudyError, match="damaged"):
        load_arrays(path)
