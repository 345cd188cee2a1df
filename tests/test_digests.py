"""What a code digest follows, and what it ignores."""

import pytest
from project import ROOT

from neural_td.digests import code_digest, logic_digest, reached_from
from neural_td.files import PACKAGE


def written(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "line",
    [
        "from neural_td import train",
        "import neural_td as ntd",
        "import neural_td.errors",
        "import neural_td.engines.training as training",
        "from neural_td.engines import training",
        "def late():\n    from neural_td.engines.training import train",
    ],
)
def test_every_form_of_import_is_followed(tmp_path, line):
    reached = reached_from(written(tmp_path, "script.py", line))
    assert {PACKAGE / "engines/training.py", PACKAGE / "engines/cpu/step.py"} <= reached


@pytest.mark.parametrize("line", ["from .near import x", "from . import near", "from ..inner.near import x"])
def test_relative_imports_are_followed(tmp_path, line):
    near, far = written(tmp_path, "inner/near.py", "from ..far import x"), written(tmp_path, "far.py", "x = 1")
    script = written(tmp_path, "inner/script.py", line)
    assert reached_from(script) == {script, near, far}


def test_only_what_code_does_counts(tmp_path):
    plain = written(tmp_path, "a.py", "import os\ndef f(x):\n    return x + 0\n")
    remarked = written(tmp_path, "b.py", '"""Doc."""\nimport os\n\ndef f(x):  # why\n    """Doc."""\n    return (x+0)')
    changed = written(tmp_path, "c.py", "import os\ndef f(x):\n    return x + 0.0\n")
    moved = written(tmp_path, "d.py", "import elsewhere.os\ndef f(x):\n    return x + 0\n")
    assert code_digest(plain) == code_digest(remarked) not in (code_digest(changed), code_digest(moved))
    assert logic_digest([plain]) == logic_digest([moved]) != logic_digest([changed])


@pytest.mark.parametrize("script", ["policy", "trajectories", "td", "theory"])
def test_the_long_stages_reach_no_reader_of_logs_and_no_figure(script):
    folders = {path.parent.name for path in reached_from(ROOT / "scripts" / f"{script}.py")}
    assert not folders & {"logs", "analysis", "report", "evaluation"}
