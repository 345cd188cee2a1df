"""The one list of experiments, and the one of metrics, agree with what stands beside them."""

import subprocess
import sys

import pytest
from project import ROOT

from neural_td.core.metrics import METRICS
from neural_td.experiments import catalog, parts


def test_every_folder_is_listed():
    assert {path.parent.name for path in parts.FOLDER.glob("*/__init__.py")} == set(catalog.NAMES)


@pytest.mark.parametrize("name", catalog.NAMES)
def test_an_experiment_draws_the_figures_that_it_declares(name):
    assert tuple(parts.drawings([name])) == catalog.EXPERIMENTS[name].figures


def test_the_catalog_is_light():
    code = "import sys, neural_td.experiments.catalog; print(*{'pandas', 'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


@pytest.mark.parametrize("name", METRICS)
def test_the_manual_gives_each_metrics_formula(name):
    assert f"| `{name}` | {METRICS[name].formula} |".lower() in (ROOT / "docs/outputs.md").read_text().lower()
