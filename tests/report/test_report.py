"""The published report in a real browser, as its readers meet it. `test_installed.py` holds it to today's code."""

import io
import re
from urllib.parse import unquote

import browser as reader
import pandas as pd
import pytest
from project import ROOT

REFERENCE = ROOT / "results/reference"
CLAIMS = pd.read_csv(REFERENCE / "tables/claims.csv", index_col="id")
pytestmark = reader.needs_browser


@pytest.fixture(scope="module")
def browser():
    with reader.opened(REFERENCE / "report.html") as opened:
        yield opened


@pytest.mark.parametrize("check", ["offline", "downloads", "phone", "keyboard", "themes"])
def test_the_page_works(browser, check):
    getattr(reader, f"check_{check}")(browser)


def test_the_page_prints(browser, tmp_path):
    reader.check_print(browser, tmp_path)


def test_the_answer_and_its_limits_are_on_the_first_screen(browser):
    reader.view(browser, 1280, 800)
    answer, limits = (browser.find_element("id", name).rect for name in ("answer", "limits"))
    assert answer["y"] == limits["y"] and limits["y"] + limits["height"] <= 800


def test_the_answer_quotes_the_tables(browser):
    text = browser.find_element("id", "answer").text
    for _, claim in CLAIMS.loc[["long_value", "value"]].iterrows():
        assert f"{claim['estimate']:.2g} times (95% interval {claim['ci_low']:.2g} to {claim['ci_high']:.2g})" in text


def test_each_claim_links_to_its_evidence_and_back(browser):
    for key, claim in CLAIMS.iterrows():
        assert browser.find_elements("css selector", f'#claim-{key} a[href="#{claim["evidence"]}"]')
        assert browser.find_elements("css selector", f'#{claim["evidence"]} a[href="#claim-{key}"]')


def test_the_papers_claims_come_first(browser):
    shown = [
        row.get_attribute("id").removeprefix("claim-")
        for row in browser.find_elements("css selector", ".cards tbody tr")
    ]
    ours = (CLAIMS.loc[shown, "source"] == "ours").tolist()
    assert len(shown) == len(CLAIMS) and ours == sorted(ours)


def test_a_claims_numbers_can_be_downloaded(browser):
    for key in CLAIMS.index:
        assert browser.find_elements("css selector", f"#rule-{key} a[download]")
    link = browser.find_element("css selector", "#rule-long_value a[download]").get_attribute("href")
    rows = pd.read_csv(io.StringIO(unquote(link.partition(",")[2])))
    assert rows["ratio"].tolist() == pytest.approx([CLAIMS.loc["long_value", "estimate"]], rel=1e-5)


@pytest.mark.parametrize("term", [r"\b[Aa]rms?\b", "ω", "𝒩", r"\b[Bb]inds?\b", "ntk", "θ", "γ", r"\b[Cc]ells?\b", "ε"])
def test_a_term_is_not_used_before_it_is_explained(browser, term):
    before, _, after = browser.find_element("tag name", "main").text.partition("\nTerms\n")
    assert not re.search(term, before) and re.search(term, after.partition("\nClaims\n")[0])
