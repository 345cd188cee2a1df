"""Comparing policies, and the warnings and refusals around `evaluate`. LSTD is the only candidate, to save time."""

import json
from dataclasses import replace

import browser
import logged
import numpy as np
import pandas as pd
import pytest
from faults import faulty
from hypothesis import given
from hypothesis import strategies as st

import neural_td as ntd
from neural_td.errors import DataError
from neural_td.evaluation import lstd, procedure, search
from neural_td.evaluation.comparison import PolicyComparison, difference
from neural_td.evaluation.diagnostics import heavy_tailed
from neural_td.evaluation.inputs import read_logs
from neural_td.evaluation.outputs import FILES, check_folder, comparison_files
from neural_td.evaluation.start_value import StartValue

pytestmark = pytest.mark.filterwarnings("ignore::neural_td.errors.DataWarning")
WALK = logged.walk(60)


@pytest.fixture(autouse=True)
def only_lstd(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "TRANSFORMS", 0)
    monkeypatch.setattr(search, "STEP_SIZES", ())
    monkeypatch.setattr(lstd, "BANDWIDTHS", (0.4,))
    monkeypatch.setattr(lstd, "FEATURES", 32)
    monkeypatch.chdir(tmp_path)


def test_the_policies_of_a_column_are_compared_as_their_own_logs_would_be():
    logs = {"A": WALK, "B": WALK.assign(reward=WALK["reward"] + 1), "C": logged.walk(60, seed=1)}
    mixed = pd.concat([each.assign(who=name) for name, each in logs.items()]).sort_values("episode", kind="stable")
    by_column, apart = ntd.evaluate(mixed, 0.9, by="who"), ntd.evaluate(logs, 0.9)
    assert by_column.numbers["differences"] == apart.numbers["differences"]
    better, level = apart.numbers["differences"]
    values = [each["start_value"] for each in apart.numbers["policies"]]
    assert better["difference"] == pytest.approx(values[1] - values[0]) and level["ci_low"] < 0 < level["ci_high"]
    assert apart.verdicts[0].startswith("B is better than A") and "do not show whether C" in apart.verdicts[1]
    _, first_row, *rows = apart.summary.splitlines()
    assert first_row.startswith("A ") and [row.split()[-1] for row in rows] == ["better", "undecided"]
    assert np.isfinite(by_column.evaluations["B"].values).tolist() == (mixed["who"] == "B").tolist()
    pair = ntd.evaluate({"C": logs["C"], "A": WALK}, 0.9).numbers["differences"][0]
    assert level["ci_low"] < -pair["ci_high"] < -pair["ci_low"] < level["ci_high"]


@pytest.mark.parametrize(("fault", "delay"), [("late", 0), ("reset in its own row", 0), ("reset in its own row", 1)])
def test_policies_that_take_turns_keep_what_is_logged_in_each_other_s_rows(fault, delay):
    table = faulty("descent", fault)
    table = table[:-1] if fault != "late" else table
    table["who"] = (table["episode"] + delay * ~table["real"]) % 3
    said = {flag: f"next:{flag}" for flag in ("terminated", "truncated") if fault == "late"}
    logs = read_logs(table[["obs", "reward", "next_obs", "terminated", "truncated", "who"]], said, "who")
    for number, each in enumerate(logs):
        wanted = table[table["real"] & (table["episode"] % 3 == number)]
        assert each.log.terminated.tolist() == wanted["truly_terminated"].tolist() and each.log.begins.sum() == 20


def test_an_unused_column_that_tells_returns_apart_is_refused_with_three_commands(command, tmp_path):
    other = logged.walk(60, seed=1).assign(episode=lambda t: t["episode"] + 60, reward=lambda t: t["reward"] + 1)
    table = pd.concat([WALK.assign(site="north"), other.assign(site="south east")]).assign(
        day=lambda t: t["episode"] % 7
    )
    table.to_csv("log.csv", index=False)
    refusal = command("neural-td evaluate log.csv --gamma 0.9 --out out --overwrite").splitlines()
    assert "column site is not used" in refusal[0] and refusal[2].endswith("--by site")
    by, pooled = ntd.evaluate(table, 0.9, by="site"), ntd.evaluate(table, 0.9, columns={"ignore": "site"})
    north, south = (each["start_value"] for each in by.numbers["policies"])
    assert refusal[6].endswith("ignore=site") and pooled.numbers["start_value"] == pytest.approx(
        (north + south) / 2, 0.1
    )
    assert command(refusal[4]) is None
    starts = pd.DataFrame({"obs_0": 1.0, "site": ["north", "south east"]})
    assert ntd.ValueModel.load("out").value(starts) == pytest.approx([north, south], abs=0.5)


def test_a_repeated_log_gives_the_clean_log_s_answer():
    table, gamma, _ = logged.NOISY["wandering"](np.random.default_rng(0))
    clean, twice = (ntd.evaluate(each, gamma) for each in (table, pd.concat([table, table])))
    assert twice.numbers | {"warnings": []} == clean.numbers | {"warnings": []} and "copies" in twice.warnings[0]
    np.testing.assert_allclose(twice.values, np.tile(clean.values, 2), atol=1e-9)


def test_copies_that_stay_in_the_log_share_a_fold_and_a_part():
    table = logged.NOISY["wandering"](np.random.default_rng(0))[0].drop(columns="step")
    drawn = np.random.default_rng(0).integers(100, size=100)
    table = pd.concat([table[table["episode"] == each].assign(episode=i) for i, each in enumerate(drawn)])
    data = ntd.evaluate(table, 0.9).details["data"]
    assert (
        len(data) == len(table) and pd.Series(data.row_fold).groupby(data.log.rewards[data.rows]).nunique().max() == 1
    )
    first_rewards = [set(data.log.rewards[part[:, 0]]) for part in data.log.split(0).values()]
    assert sum(map(len, first_rewards)) == len(set(drawn))


def test_the_difference_s_interval_covers_the_true_one(without_accuracy):
    """A quick form of benchmarks/policy_difference.py."""
    standardised = []
    for seed in range(10):
        kind = list(logged.CHAINS)[seed % 5]
        (a, gamma, first, _), (b, _, second, _) = logged.chain(kind, 25, 2 * seed), logged.chain(kind, 40, 2 * seed + 1)
        found = ntd.evaluate({"a": a, "b": b}, gamma).numbers["differences"][0]
        standardised.append(abs(found["difference"] - (second - first)) / (found["ci_high"] - found["difference"]))
    assert np.sum(np.array(standardised) <= 1) >= 9 and np.mean(standardised) > 0.2


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0, 3), st.floats(3, 99)), min_size=2, max_size=2))
def test_a_difference_turns_with_its_order_and_is_no_surer_than_either_value(sides):
    a, b = (StartValue(*each, np.array([-5, 5]), 0, False, 0) for each in sides)
    gap, low, high = difference(a, b)
    assert low <= gap <= high and difference(b, a) == pytest.approx((-gap, -high, -low))
    assert (high - low) / 2 >= max(a.half_width(), b.half_width()) - 1e-9


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (WALK.assign(who="A"), "2 to 8 policies"),
        (WALK.assign(who=WALK["episode"]), "2 to 8 policies"),
        (WALK.assign(who=WALK.index // 7 % 2), "changes within episodes"),
        (WALK.assign(who=WALK["episode"] == 3), "True: .* too few"),
        (WALK.assign(who=WALK["episode"] % 2).drop(columns="episode").sample(frac=1, random_state=0), "start states"),
        (WALK, "column who is missing"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_learning(monkeypatch, table, message):
    monkeypatch.delattr(procedure, "learn")
    with pytest.raises(DataError, match=message):
        ntd.evaluate(table, 0.9, by="who")


def test_an_offered_command_keeps_the_users_options_and_names_each_role_once(command):
    table = WALK.rename(columns={"obs_0": "place"}).drop(columns="next_obs_0")
    table.assign(alive=~table.pop("terminated")).to_csv("log.csv", index=False)
    command_line = "neural-td evaluate log.csv --gamma 0.9 --out out --seed 3 --column obs=place"
    offered = command(f"{command_line} --column terminated=alive").splitlines()[2].strip()
    assert (
        offered == "neural-td evaluate log.csv --gamma 0.9 --out out --seed 3 --obs place --column terminated=not:alive"
    )


def test_the_command_compares_two_logs_once_its_own_advice_is_copied(command, capsys, tmp_path):
    table = WALK.rename(columns={"terminated": "Done"})
    table.to_csv("old one.csv")
    table.assign(reward=-table["reward"]).to_csv("<b>.csv")
    refusal = command("neural-td evaluate 'old one.csv' '<b>.csv' --gamma 0.9 --out out")
    assert "old one.csv: column Done is ambiguous" in refusal and not (tmp_path / "out").exists()
    assert command(refusal.splitlines()[2]) is None
    verdict, *table, report = capsys.readouterr().out.splitlines()
    assert verdict.startswith("<b>.csv is worse than old one.csv") and len(table) == 3
    assert report == "Report: out/report.html"
    found = json.loads((tmp_path / "out/summary.json").read_text())
    assert found["differences"][0]["difference"] == pytest.approx(-2 * found["policies"][0]["start_value"])
    assert ntd.ValueModel.load("out/model-2.npz").value(1.0) < 0
    with pytest.raises(DataError, match=r"model-1\.npz, model-2\.npz"):
        ntd.ValueModel.load("out")
    assert "<b>.csv" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
@browser.needs_browser
def test_the_comparison_in_a_browser(tmp_path):
    ntd.evaluate({"old": WALK, "new": logged.walk(9)}, 0.9).save("out")
    with browser.opened(tmp_path / "out/report.html") as page:
        browser.check_all(page, tmp_path)


def test_overwriting_leaves_no_file_of_the_earlier_result(monkeypatch, tmp_path):
    monkeypatch.setattr("neural_td.evaluation.page.page", lambda result: "")
    monkeypatch.setattr("neural_td.evaluation.page.comparison_page", lambda result: "")
    one, out = ntd.evaluate(WALK, 0.9), tmp_path / "out"
    three, two = (PolicyComparison(dict.fromkeys(names, one)) for names in ("ABC", "AB"))
    one.model.save(out / "model-7.npz")  # the user's own
    for result, names in [(one, FILES), (three, comparison_files(3)), (two, comparison_files(2)), (one, FILES)]:
        result.save(out, overwrite=True)
        assert {path.name for path in out.glob("[!.]*")} == {*names, "model-7.npz"}
    with pytest.raises(DataError, match="the log itself"):
        check_folder(out, comparison_files(2), True, [out / "values.csv"])


def test_a_folder_is_checked_before_the_log_is_read(command, tmp_path):
    (tmp_path / "out/.k3j2.partial/new").mkdir(parents=True)
    (tmp_path / "nowhere").symlink_to("gone")
    for out, message in [("out", "no such file"), ("x" * 300, "cannot be written"), ("nowhere/in", "needs a folder")]:
        assert message in command(f"neural-td evaluate absent.csv --gamma 0.9 --out {out}")
    assert "ROLE=NAME" in command("neural-td evaluate absent.csv --gamma 0.9 --out out --column reward")


def test_only_true_starts_give_the_policy_s_value():
    table = faulty("descent", "windows")
    whole = table[table["episode"] % 6 > 0].drop(columns="env")
    seen = ["obs", "reward", "next_obs", "terminated", "truncated"]
    found, wanted = (
        ntd.evaluate(table[[*seen, "env"]], 0.9, columns={"start": "after:end"}).numbers,
        ntd.evaluate(whole[seen], 0.9).numbers,
    )
    assert found["episodes"] == 50 and found["start_value"] == pytest.approx(wanted["start_value"], rel=0.005)
    assert found["mean_undiscounted_return"] == wanted["mean_undiscounted_return"]
    middles = ntd.evaluate(table.query("step > 2 + episode % 4")[[*seen, "episode", "step"]], 0.9)
    assert middles.numbers["start_value"] is None and "from their first step" in middles.warnings[-1]
    middles.save("out")


def test_heavy_tails_are_told_from_light_ones_and_from_sparse_rewards():
    rng = np.random.default_rng(0)
    light = [rng.normal(size=2000), rng.exponential(size=2000), 100.0 * (rng.random(2000) < 0.01)]
    assert not any(map(heavy_tailed, [*light, light[0] + 100 * (rng.random(2000) < 0.03)]))
    assert np.mean([heavy_tailed(-rng.pareto(1.2, 2000)) for _ in range(100)]) >= 0.95
    assert "heavy tail" in " ".join(ntd.evaluate(WALK.assign(reward=rng.pareto(1.2, len(WALK))), 0.9).warnings)


def test_a_value_that_rests_on_the_future_past_the_time_limits_says_so():
    table = logged.drift(30)
    late = table.assign(reward=1.0 * (table["obs_0"] > 0.995))  # at this discount only a fifth is cut off
    for log, gamma, warned in [(table, 0.99, True), (table, 0.95, False), (late, 0.95, True)]:
        assert any("rests mostly on what is not logged" in each for each in ntd.evaluate(log, gamma).warnings) == warned


def test_a_clipped_value_is_no_headline():
    result = ntd.evaluate(WALK, 0.9)
    start = result.details["start"]._replace(bounds=np.array([0, 1]), error=0.1)
    for estimate, words in [(0.9, "is worth 0.9 ("), (1.05, "is worth between 0.8"), (2, "does not give")]:
        changed = replace(result, details=result.details | {"start": start._replace(estimate=estimate)})
        assert words in changed.headline and changed.numbers["clipped"] == (estimate > 1)
