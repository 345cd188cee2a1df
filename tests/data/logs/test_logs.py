"""Logged transitions as people save them."""

import json
import warnings

import gymnasium
import logged
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_td.data.logs import columns, read_log, tables
from neural_td.errors import DataError

TABLE = logged.walk(12).assign(obs_1=0.1 + 0.2, next_obs_1=0.1 + 0.2)
CLEAN = TABLE.to_csv(index=False)
IDS = ["1.1", "1.10", "NA", "null", "01", "1", "1.0", "nan", "None", "a", "A", "1e0"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 17)


def read(tmp_path, content, name="log.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_log(tmp_path / name)


def assert_clean(log):
    np.testing.assert_array_equal(log.states, TABLE[["obs_0", "obs_1"]])
    np.testing.assert_array_equal(log.next_states, TABLE[["next_obs_0", "next_obs_1"]])
    np.testing.assert_array_equal(np.c_[log.rewards, log.terminated], TABLE[["reward", "terminated"]].astype(float))
    np.testing.assert_array_equal(log.ends, np.flatnonzero(TABLE["terminated"]) + 1)


SAVED = {
    "clean": CLEAN,
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "decimal commas": "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "mixed flags": CLEAN.replace("False", "0", 20).replace("True", "true", 3),
    "another order": TABLE.iloc[:, ::-1].to_csv(index=False),
    "an index": TABLE.to_csv(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n  \n", 30) + "\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": TABLE.to_csv(index=False, quoting=1),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a note in cp1252": TABLE.assign(note="café, fine").to_csv(index=False).encode("cp1252"),
    "no episode column": TABLE.drop(columns="episode").to_csv(index=False),
    "named episodes": TABLE.assign(episode="run " + TABLE["episode"].astype(str)).to_csv(index=False),
    "ids that only look alike": TABLE.assign(episode=TABLE["episode"].map(IDS.__getitem__)).to_csv(index=False),
    "NumPy's header": "# made by me\n# " + CLEAN,
    "a note of two lines": TABLE.assign(note="one\ntwo").to_csv(index=False),
    "a comment": "# made by me\n" + CLEAN,
    "comments with many commas": "#run 3\n# a, b, c, d, e, f, g, h, i, j\n" + CLEAN,
    "a title with many commas": "Run of March, by A, with B, C, D, E, F, G, H, and I\n" + CLEAN,
    "a title": "Trial of March,,,,,,\n,,,,,,\n" + CLEAN,
    "a title over semicolons": 'Trial, March\n"Exported by; me";2024\n'
    + TABLE.to_csv(index=False, sep=";", decimal=","),
    "done with truncated": TABLE.rename(columns={"terminated": "done"}).assign(truncated=0).to_csv(index=False),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_file_as_people_save_it(tmp_path, way):
    assert_clean(read(tmp_path, SAVED[way]))


def test_parquet_and_npz(tmp_path):
    TABLE.rename(columns=str.title).set_index(TABLE.index * 2).to_parquet(tmp_path / "log.parquet")
    np.savez(tmp_path / "columns.npz", **TABLE)
    arrays = {"obs": TABLE[["obs_0", "obs_1"]], "next_obs": TABLE[["next_obs_0", "next_obs_1"]], "env": "Walk-v0"}
    np.savez(tmp_path / "arrays.npz", rewards=TABLE[["reward"]], terminated=TABLE["terminated"], **arrays)
    np.savez(tmp_path / "big-endian.npz", **{key: each.to_numpy(">f8") for key, each in TABLE.items()})
    np.savez(tmp_path / "text.npz", **{key: each.to_numpy().astype("US"[len(key) % 2]) for key, each in TABLE.items()})
    np.savetxt(tmp_path / "log.txt", TABLE.to_numpy(float), header=" ".join(TABLE))
    for name in ("log.parquet", "columns.npz", "arrays.npz", "big-endian.npz", "text.npz", "log.txt"):
        assert_clean(read_log(tmp_path / name))


def with_cell(column, value, **options):
    table = TABLE.astype(object)
    table.loc[40, column] = value
    return table.to_csv(index=False, **options)


def with_notes(first, second):
    """The log with a column of text, which holds these in lines 12 and 42."""
    notes = {0: "note", 11: first, 41: second}
    return "".join(f"{line},{notes.get(i, 'none')}\n" for i, line in enumerate(CLEAN.splitlines()))


def test_lines_are_counted_past_a_cell_of_two_lines(tmp_path):
    assert read(tmp_path, with_notes('"a\nb"', "none")).source.places["line"][9:12].tolist() == [11, 12, 14]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN.replace("terminated", "done"), "a.csv", "column done is ambiguous(?s:.*)'terminated': 'done'"),
        (with_cell("reward", np.nan), "a.csv", "line 42, column reward is empty or NaN. Give a number"),
        ("\n\n" + with_cell("obs_1", "inf"), "a.csv", "line 44, column obs_1 holds 'inf'"),
        (CLEAN.replace("\n1.0,", "\n(1.0),", 1), "a.csv", r"line 2, column obs_0 holds '\(1.0\)'"),
        (with_cell("obs_0", "1.2.3"), "a.csv", "line 42, column obs_0 holds '1.2.3'"),
        (with_cell("reward", "1,234", sep=";"), "a.csv", "line 42, column reward .* decimals or thousands"),
        (
            with_cell("reward", "1.200", sep=";").replace("0.5", "0,5"),
            "a.csv",
            "line 42, column reward .* or thousands",
        ),
        (with_cell("next_obs_0", None).replace("True", "False"), "a.csv", "line 42 has no next state, though"),
        (with_cell("terminated", 2), "a.csv", "line 42, column terminated holds '2'. Give true"),
        (with_cell("episode", None), "a.csv", "line 42, column episode is empty"),
        (TABLE.drop(columns="next_obs_1").to_csv(), "a.csv", "column next_obs_1 is missing"),
        (TABLE.assign(Reward=0).to_csv(), "a.csv", "column reward appears twice"),
        (TABLE.to_csv(index_label=False), "a.csv", "line 2 has more fields"),
        (CLEAN + "1,1,1,1,1,1,1,1,1\n", "a.csv", f"line {len(TABLE) + 2} has more fields"),
        (with_notes('"5 inch', '"5 inch'), "a.csv", "line 12 opens a quote"),
        (with_notes('"5 inch', '6 inch"'), "a.csv", "line 12 opens a quote"),
        (with_notes('"5 inch', "none"), "a.csv", "line 12 opens a quote"),
        (CLEAN[:-45], "a.csv", f"line {len(TABLE) + 1}, column"),
        (CLEAN.splitlines()[0], "a.csv", "no rows"),
        (CLEAN.encode("utf-16"), "a.csv", "not UTF-8"),
        ("", "a.csv", "empty"),
        (CLEAN, "a.xlsx", "file type is not supported"),
        (CLEAN, "a.parquet", "not a Parquet file"),
        (CLEAN, "a.pkl", "Pickles can run code.*np.savez"),
        (CLEAN, "a.hdf5", "HDF5 file is damaged"),
        (
            CLEAN.replace("next_obs", "then").replace("obs", "now"),
            "a.csv",
            "no columns look like a state.*Found: now_0(?s:.*)columns={.obs.",
        ),
        (CLEAN, "a.npz", "NPZ file is damaged"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_wrong_file_is_refused_with_the_place_and_the_remedy(tmp_path, content, name, message):
    with pytest.raises(DataError, match=f"{name}: .*{message}"):
        read(tmp_path, content, name)


def test_images_and_logs_past_the_limit_are_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "pixels.npz", obs=np.zeros((4, 8, 8)), rewards=np.ones(4), terminals=np.ones(4))
    with pytest.raises(DataError, match="Images are not supported"):
        read_log(tmp_path / "pixels.npz")
    monkeypatch.setattr(columns, "MAX_ROWS", 50)
    with pytest.raises(DataError, match="the limit is 50 rows"):
        read(tmp_path, CLEAN)


def test_a_minari_dataset_of_images_is_refused_without_advice_on_wrappers(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episode = minari.data_collector.EpisodeBuffer(
        observations=np.zeros((2, 4, 4), np.float32),
        actions=[0],
        rewards=[1.0],
        terminations=[True],
        truncations=[False],
    )
    spaces = {"observation_space": gymnasium.spaces.Box(0, 1, (4, 4)), "action_space": gymnasium.spaces.Discrete(2)}
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("mine/pixels-v0", [episode], **spaces)
    with pytest.raises(DataError, match=r"\(4, 4\).*save the dataset again"):
        read_log(tmp_path / "mine/pixels-v0")


def test_minari_episodes_of_3_and_2_steps_give_5_transitions(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episodes = [
        minari.data_collector.EpisodeBuffer(
            observations=np.arange(n + 1), actions=[0] * n, rewards=[1.0] * n,
            terminations=[False] * (n - 1) + [n == 3], truncations=[False] * (n - 1) + [n == 2],
        )
        for n in (3, 2)
    ]  # fmt: skip
    spaces = {"observation_space": gymnasium.spaces.Discrete(4), "action_space": gymnasium.spaces.Discrete(2)}
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("mine/count-v0", episodes, **spaces)
    log = read_log(tmp_path / "mine/count-v0")
    assert (log.states.argmax(1).tolist(), log.next_states.argmax(1).tolist()) == ([0, 1, 2, 0, 1], [1, 2, 3, 1, 2])
    np.testing.assert_array_equal(log.returns(0.5), [1.75, 1.5, 1, np.nan, np.nan])
    described = tmp_path / "mine/count-v0/data/metadata.json"
    described.write_text(json.dumps(json.loads(described.read_text()) | {"minari_version": "99.0.0"}))
    assert len(read_log(tmp_path / "mine/count-v0")) == 5
    for name in ("main_data.hdf5", "metadata.json"):
        (tmp_path / "mine/count-v0/data" / name).unlink()
        with pytest.raises(DataError, match=r"Minari dataset is damaged|no complete Minari dataset"):
            read_log(tmp_path / "mine/count-v0")


def test_interleaved_episodes_are_untangled_and_shuffled_rows_have_no_returns(tmp_path):
    woven = TABLE.iloc[np.argsort(TABLE.groupby("episode").cumcount().to_numpy(), kind="stable")]
    assert_clean(log := read(tmp_path, woven.to_csv()))
    assert woven.index[log.order].tolist() == list(TABLE.index)
    shuffled = read(tmp_path, TABLE.drop(columns="episode").sample(frac=1, random_state=0).to_csv())
    assert not shuffled.ordered and np.isnan(shuffled.returns(0.9)).all()


def test_a_return_counts_only_where_the_missing_tail_is_negligible(tmp_path):
    log = read(tmp_path, logged.endless(2, 100).to_csv())
    returns = log.returns(0.9)
    assert np.isfinite(returns).reshape(2, 100).sum(axis=1).tolist() == [13, 13]  # 0.9^88 < 1e-4
    np.testing.assert_allclose(returns[np.isfinite(returns)], 10, rtol=1e-4)
    assert np.isnan(log.returns(0.99)).all()


@pytest.fixture(scope="module", params=["many", "one"])
def some_log(request, tmp_path_factory):
    table = logged.walk(40) if request.param == "many" else logged.endless(1, 300).assign(reward=np.sin(range(300)))
    return read(tmp_path_factory.mktemp("log"), table.to_csv())


@given(st.floats(0, 0.95), st.integers(0, 100))
def test_splits_cover_the_log_and_keep_its_returns(some_log, gamma, seed):
    log, segments = some_log, some_log.split(seed)
    own = {name: np.concatenate([np.arange(*unit) for unit in each]) for name, each in segments.items()}
    assert sorted(np.concatenate(list(own.values()))) == list(range(len(log)))
    apart = own["held_out"]
    found = log.episodes(segments["held_out"], 20, 1000).returns(gamma)[0]
    np.testing.assert_allclose(found, log.returns(gamma)[apart[:20]], atol=1e-9)


def test_ids_are_text_without_the_spaces_around_them(tmp_path):
    woven = TABLE.iloc[np.argsort(TABLE.groupby("episode").cumcount().to_numpy(), kind="stable")]
    names = [IDS[each] + " " * (row % 2) for row, each in enumerate(woven["episode"])]
    assert_clean(read(tmp_path, woven.assign(episode=names).to_csv()))


@pytest.mark.parametrize(
    ("cells", "reward"),
    [
        (["1.200", "0.5"], 1.2),
        (["1,200", "0,5"], 1.2),
        (["1.200", "2.500"], 1.2),
        (["1.200", "950"], None),
        (["1,200", "950"], None),
        (["1.200", "12,5"], None),
        (["1,200", "12.5"], None),
        (["1.200,5", "1"], None),
    ],
)
def test_what_a_mark_means_follows_from_the_whole_file(tmp_path, cells, reward):
    """The telling cell comes in a later piece."""
    lines = [f"{i};{cells[i > 30]};{i + 1};0" for i in range(40)]
    content = "\n".join(["x;reward;next_x;terminated", *lines])
    if reward:
        assert read(tmp_path, content).rewards[0] == reward
    else:
        with pytest.raises(DataError, match=f"line 2, column reward holds '{cells[0]}'.*thousands"):
            read(tmp_path, content)
