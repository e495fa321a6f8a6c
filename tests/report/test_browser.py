"""The report in a real browser, with scripts off."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import trialsift as ts

HOSTILE = '<img src=x onerror="alert(1)"> $a_{b$ & `q` 薬'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    def open_report(result, width=1000):
        page = browser.new_page(java_script_enabled=False, viewport={"width": width, "height": 800})
        address, requests = (result.save(tmp_path) / "report.html").as_uri(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert requests == [address]
        return page

    return open_report


@pytest.mark.parametrize("endpoint", ["continuous", "binary", "survival"])
def test_the_report_reads_and_prints(show, endpoint):
    result = ts.analyze(ts.simulate.planted_trial(endpoint, benefit=2, n=800).trial(), resamples=99)
    page, group = show(result), result.comparisons[0].subgroups[0]
    assert page.inner_text("h1") == "The treatment effect differs between patients"
    assert page.locator("#verdict").bounding_box()["y"] < 100
    assert "Simulated data" in page.inner_text("#verdict")
    assert float(page.inner_text("#S1 .corrected b")) == pytest.approx(
        group.corrected.estimate, 0.05
    )
    assert float(page.inner_text("#S1 .naive b")) == pytest.approx(group.naive.estimate, 0.05)
    for section in (".forest svg", ".outcomes svg", ".importance svg", "#chance svg", "#methods"):
        assert page.locator(section).first.is_visible()
    assert ("Number at risk" in page.text_content(".outcomes svg")) == (endpoint == "survival")
    assert page.pdf().startswith(b"%PDF")

    clipped = page.evaluate("""[...document.querySelectorAll("svg text")].filter(text => {
        const inner = text.getBoundingClientRect();
        const outer = text.closest("svg").getBoundingClientRect();
        return inner.left < outer.left - 1 || inner.right > outer.right + 1
            || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
    }).map(text => text.textContent)""")
    assert clipped == []


def test_no_evidence_says_what_could_have_been_found(show):
    data = ts.simulate.planted_trial(shape="constant", overall=1)
    data.frame.loc[:2, "y"] = None
    page = show(ts.analyze(data.trial()), width=380)
    assert page.inner_text("h1").startswith("No evidence")
    assert "80% power" in page.inner_text(".answers")
    assert "chance" in page.text_content("#S1 .badge")
    assert "no outcome" in page.inner_text("#left-out")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_users_text_stays_text(show, planted):
    frame = planted.frame.rename(columns={"x1": HOSTILE, "y": f"y {HOSTILE}"})
    frame["arm"] = frame.arm.map({0: "</svg><b>", 1: HOSTILE})
    outcome = ts.Continuous(f"y {HOSTILE}", "higher")
    trial = ts.Trial(frame, arm="arm", control="</svg><b>", outcome=outcome, covariates=[HOSTILE])
    page = show(ts.analyze(trial, resamples=99))
    assert page.locator("img, script").count() == 0
    assert HOSTILE in page.inner_text("#S1 h3")
    assert HOSTILE in page.text_content(".forest svg")
