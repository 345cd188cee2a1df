"""A figure can be drawn again from the numbers that its report offers, and from nothing else."""

import shutil
from copy import copy

import numpy as np
import pytest
from matplotlib.collections import Collection
from matplotlib.lines import Line2D
from matplotlib.text import Text
from project import ROOT

import neural_td as ntd
from neural_td.analysis.results import Results
from neural_td.experiments import catalog, parts

DRAWINGS = parts.drawings(catalog.NAMES)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """The published studies, one with a sweep, and one with a metric of its own."""
    shutil.unpack_archive(
        ROOT / "tests/released/format2/study.tar.xz", other := tmp_path_factory.mktemp("sweep"), filter="data"
    )
    small = {"tasks": ["walk"], "widths": [4], "depths": [1], "seeds": 3, "steps": 100}
    ntd.compare({}, **small, metrics={"worst": "examples.my_rule:worst"}).save(other / "own")
    published = ROOT / "results/reference", ROOT / "results/reference-methods"
    return [Results(each) for each in (*published, other / "results/released", other / "own")]


def marks(figure):
    """Every line, band, point and word of a figure."""
    lines = [each.get_xydata() for each in figure.findobj(Line2D)]
    for each in figure.findobj(Collection):
        lines += [np.asarray(each.get_offsets()), *(path.vertices for path in each.get_paths())]
    return lines, [each.get_text() for each in figure.findobj(Text)]


@pytest.mark.slow
@pytest.mark.parametrize("name", DRAWINGS)
def test_a_figures_tables_hold_all_that_it_draws(name, studies, tmp_path):
    results = next(each for each in studies if name in parts.drawings(each.designs))
    offered = copy(results)
    offered.folder, offered._tables = tmp_path, DRAWINGS[name].numbers(results)
    np.testing.assert_equal(marks(DRAWINGS[name].draw(offered)), marks(DRAWINGS[name].draw(results)))
