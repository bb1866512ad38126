import numpy as np
import pandas as pd
from playwright.sync_api import expect

import fitsieve


def test_a_report_opens_offline_sorts_and_keeps_names_as_text(awkward_run, tab):
    result, folder = awkward_run
    page, address = tab.page, (folder / "report.html").as_uri()
    page.goto(address)
    assert page.inner_text("h1") == "P $a_{$ µg/L"
    assert "<script>alert(1)</script>" in page.inner_text(".fs-equation")
    assert page.locator("script").count() == 1
    assert page.locator("th", has_text="<b>id</b>").count() == 2
    assert page.evaluate("[...document.images].map((i) => i.naturalWidth > 0)") == [True] * 16

    table = page.locator("section", has=page.locator("h2", has_text="The best models"))
    table = table.locator("table").nth(1)
    for heading, values in (("AICc", result.table["aicc"]), ("Max p", result.models.p_value("t"))):
        ranks = (np.argsort(np.asarray(values)) + 1).tolist()
        for expected in (ranks, ranks[::-1]):
            table.locator("th", has_text=heading).click()
            expect(table.locator("td:first-child")).to_have_text(list(map(str, expected)))

    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith("data:")] == [address]


def test_nothing_is_hidden_or_too_wide_in_print_or_on_a_phone(awkward_run, tab):
    page = tab.page
    page.goto((awkward_run[1] / "report.html").as_uri())
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within the margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.get_by_role("cell", name="row 55")).to_be_visible()
    expect(page.locator("html")).to_have_js_property("scrollWidth", 688)


def test_the_summary_page_leads_to_each_report(tab, tmp_path):
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(30, 4)), columns=["a", "b", "pH #1", "<i>noise"])
    table["pH #1"] = 7 + table["a"] + 0.1 * table["pH #1"]
    fitsieve.search(table, target=["pH #1", "<i>noise"], validate=False, out=tmp_path / "out")
    page = tab.page
    for target, verdict in (("pH #1", "passes"), ("<i>noise", "no model")):
        page.goto((tmp_path / "out" / "report.html").as_uri())
        assert verdict in page.locator("header tr", has_text=target).inner_text()
        page.get_by_role("link", name=target).click()
        expect(page.locator("h1")).to_have_text(target)
        page.wait_for_load_state()
    assert tab.errors == []
