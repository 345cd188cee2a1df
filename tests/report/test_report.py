"""The published report in a real browser, as its readers meet it. `test_installed.py` holds it to today's code."""

import io
import re
from urllib.parse import unquote

import browser as reader
import pandas as pd
import pytest
from project import ROOT

from neural_td.analysis.wording import number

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


def test_a_claims_evidence_shows_its_number(browser):
    reader.unfold(browser)
    for key, claim in CLAIMS.dropna(subset="estimate").iterrows():
        line = browser.find_element("css selector", f'#{claim["evidence"]} small:has(> a[href="#claim-{key}"])')
        assert f": {number(claim['estimate'])}" in line.text


def test_a_verdict_that_is_not_stable_is_marked(browser):
    reader.unfold(browser)
    marked = {key for key in CLAIMS.index if "not stable" in browser.find_element("id", f"claim-{key}").text}
    assert marked and marked == set(CLAIMS.query("subsets_agreeing < subsets").index)


def test_the_page_is_short_until_a_link_opens_a_part(browser):
    reader.view(browser)
    browser.refresh()
    assert browser.execute_script("return document.documentElement.scrollHeight") < 5000
    evidence = browser.find_element("id", "theorem-b1")
    assert browser.find_element("id", "result").is_displayed() and not evidence.is_displayed()
    browser.find_element("css selector", '#claim-event a[href="#theorem-b1"]').click()
    assert evidence.is_displayed()
    assert not browser.find_elements("css selector", 'details:not(:has(a[href="#contents"]))')


@pytest.mark.parametrize(("one", "other"), [("reference", "reference-methods"), ("reference-methods", "reference")])
def test_the_two_reports_link_to_each_other(one, other):
    assert f'href="../{other}/report.html"' in (REFERENCE.parent / one / "report.html").read_text()


@pytest.mark.parametrize(
    "term",
    [
        *(r"\b[Aa]rms?\b", "ω", "𝒩", r"\b[Bb]inds?\b", "ntk", "θ", "γ", r"\b[Cc]ells?\b", "ε"),
        *("[Gg]arnet", r"\breach\b", "[Ff]loor", "splitting", "mixing time", "LSTD"),
    ],
)
def test_a_term_is_not_used_before_it_is_explained(browser, term):
    before, _, after = browser.find_element("tag name", "main").text.partition("\nTerms\n")
    assert not re.search(term, before) and re.search(term, after.partition("\nClaims\n")[0])
