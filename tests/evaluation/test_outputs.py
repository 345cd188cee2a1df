"""`overwrite` replaces an earlier result, and loses no file that the user wrote or edited."""

import pytest

from neural_td.errors import DataWarning
from neural_td.evaluation.outputs import FILES, saving


def save(out, text):
    with saving(out, FILES, True, []) as scratch:
        for name in FILES:
            (scratch / name).write_text(text)


def test_a_copy_is_kept_of_just_the_files_that_are_not_as_they_were_left(tmp_path):
    (tmp_path / "report.html").write_text("my own page")
    with pytest.warns(DataWarning, match=r"a copy is kept as report\.html\.damaged"):
        save(tmp_path, "first")
    (tmp_path / "values.csv").write_text("my own column")
    with pytest.warns(DataWarning, match=r"a copy is kept as values\.csv\.damaged"):
        save(tmp_path, "second")
    assert [path.read_text() for path in sorted(tmp_path.glob("*.damaged"))] == ["my own page", "my own column"]
    assert {(tmp_path / name).read_text() for name in FILES} == {"second"}
