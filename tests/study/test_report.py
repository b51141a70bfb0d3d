import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from builders import read_csv, write_noisy_dataset
from mottrack.evaluation import clear
from mottrack.evaluation.failures import MISSED, find_failures
from mottrack.evaluation.rules import apply_rules
from mottrack.io.boxfile import BoxFile

HOSTILE = "<script>alert(1)<!--"


@pytest.fixture
def page():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet).new_page(offline=True)


def test_the_page_works_alone_in_a_browser_and_names_stay_text(cli, page, tmp_path):
    write_noisy_dataset(Path("data"), count=2, video=True)
    Path("data/s0").rename(Path("data", HOSTILE))
    Path("data/s1").rename("data/=1+1")
    cli("compare", "data=data", "pipelines=[sort name=</script><b>|x,motion]", "output=out")
    problems, requests = [], []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(shutil.copy("out/report.html", tmp_path / "alone.html")).as_uri())

    assert page.locator(".summary tbody th").all_inner_texts() == ["motion", "</script><b>|x"]
    assert page.locator(".scatter circle").count() == page.locator(".bar").count() == 2
    page.get_by_role("button", name="IDSW").click()
    assert page.locator("[data-field]:visible tbody tr").first.inner_text().split() == [HOSTILE, "0", "3"]
    assert page.locator("#timelines button").count() == 4 and page.locator("figure").count() == 3
    decode = "async n => { const i = new Image(); i.src = n.href.baseVal; await i.decode(); return i.width; }"
    assert [crop.evaluate(decode) for crop in page.locator("figure image").all()] == [112] * 6
    page.locator("#timelines button").first.click()
    assert page.locator("figure").inner_text().count("frame") == 2 and "1 ID switch of" in page.inner_text(
        "#switch-count"
    )
    page.select_option("#pipeline", "motion")
    assert page.inner_text("#switch-count") == "0 ID switches"
    assert problems == [] and [url for url in requests if not url.startswith("data:")] == [page.url]

    assert "'=1+1" in {row["sequence"] for row in read_csv(Path("out/report.csv"))}
    markdown = Path("out/report.md").read_text(encoding="utf-8")
    assert "<" not in markdown and "&lt;b&gt;\\|x" in markdown


def tracks(most_id):
    cells = st.dictionaries(st.tuples(st.integers(1, 8), st.integers(1, most_id)), st.integers(0, 3), max_size=25)
    rows = cells.map(lambda found: np.reshape([(*key, 3 * x, 0, 10, 10) for key, x in sorted(found.items())], (-1, 6)))
    return rows.map(lambda values: BoxFile(Path(), values.astype(float), np.arange(len(values))))


@given(tracks(3), tracks(5))
def test_the_browser_shows_what_clear_counts(truth, found):
    comparison = next(apply_rules(truth, found, "MOT15"))[1]
    (spans, switches), counts = find_failures(truth, found, [comparison]), clear.count(comparison)
    lengths = spans[:, 2] - spans[:, 1] + 1
    assert len(switches) == counts["IDSW"] and lengths.sum() == len(truth)
    assert lengths[spans[:, 3] == MISSED].sum() == counts["CLR_FN"]
    for (true_before, found_before), (true_after, found_after) in switches:
        assert truth.ids[true_before] == truth.ids[true_after] and found.ids[found_before] != found.ids[found_after]
        assert truth.frames[true_before] == found.frames[found_before] < found.frames[found_after]
