"""The report in a real browser, on an atlas with synonyms, many labels and many doubted cells."""

import os

import pytest
from projects import SIDA, conda_env, run, table

from three_studies import AWKWARD, NAMES, three_studies

pytestmark = [pytest.mark.workflow, pytest.mark.conda, pytest.mark.xdist_group("page")]
LAPTOP, PHONE = (1366, 640), (390, 844)  # a browser's own bars take the rest of 768 pixels
QUICK = ("seeds=[0]", "methods=[sida_plus]", "scoreboard.methods=[sida_plus]", "draw=[sida_plus]")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    three_studies().write_h5ad(folder / "atlas.h5ad")
    options = ["--batch", "donor", "--label", "label", "--study", "study"]
    options += [word for setting in QUICK for word in ("--set", setting)]
    run(SIDA, "report", "atlas.h5ad", *options, "-o", "out", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    packages = ("firefox", "geckodriver", "gtk3", "alsa-lib", "dbus")
    env, options = conda_env(tmp_path_factory, "browser", *packages), webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = str(env / "bin/FirefoxApp/firefox")
    own = {"LD_LIBRARY_PATH": str(env / "lib"), "HOME": str(tmp_path_factory.mktemp("home"))}
    service = webdriver.FirefoxService(str(env / "bin/geckodriver"), env=os.environ | own)
    with webdriver.Firefox(options, service) as firefox:
        firefox.set_window_size(1500, 1000)
        yield firefox


class Page:
    def __init__(self, browser, out, size):
        """In a frame, which can be narrower than a window."""
        frame = out.with_name("frame.html")
        frame.write_text('<iframe src="out/report.html" width={} height={}>'.format(*size))
        browser.get(frame.as_uri())
        browser.switch_to.frame(0)
        self.browser = browser

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def choose(self, menu, text):
        from selenium.webdriver.support.ui import Select

        at = self.each(f"#{menu} option", "e.text.trim()").index(text)
        Select(self.browser.find_element("id", menu)).select_by_index(at)

    def rows(self, heading):
        rows = f"document.querySelector('#{heading} ~ .listing').querySelectorAll('tbody tr')"
        return self.value(
            f"[...{rows}].filter(r => !r.hidden).map(r => [...r.cells].map(c => c.textContent))"
        )

    def lit(self):
        return [
            fill for fill in self.each("#plot .point", "e.style.fill") if "236, 239" not in fill
        ]


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_it_fits_the_screen_and_can_be_read(browser, out, size):
    page, (width, height) = Page(browser, out, size), size
    assert page.value("document.documentElement.scrollWidth") <= width
    assert not page.value(
        "performance.getEntriesByType('resource').filter(r => r.name.startsWith('http'))"
    )
    assert page.each(".lead")[0] == "Yes"
    first = ".answers, #first li, #plot" if size == LAPTOP else ".answers"
    assert max(page.each(first, "e.getBoundingClientRect().bottom")) < height
    page.each("details", "e.open = true")
    assert min(page.each("img", "e.width / e.style.getPropertyValue('--inches') * 6.5 / 72")) > 9
    if size == LAPTOP:
        assert not any(page.each(".scroll:has(table, img)", "e.scrollWidth > e.clientWidth"))
    assert ("drag" in page.each(".explorer figcaption", "e.innerText")[0]) == (size == LAPTOP)
    page.value("scrollTo(0, 5000)")
    assert page.each("nav", "e.getBoundingClientRect().top") == [0]
    assert all(page.each("a[href^='#']", "!!document.querySelector(e.hash)"))


def test_it_is_about_types_and_its_tables_are_whole(browser, out):
    page, doubted = Page(browser, out, LAPTOP), table(out, "doubted_labels")
    assert "64 labels, 22 types" in page.each("header")[0] and len(doubted) > 200
    markers = {row[0]: row[1].split(", ") for row in page.rows("types")}
    for number, names in enumerate(NAMES):
        (name,) = set(names) & markers.keys()
        assert {gene[:-1] for gene in markers[name][:4]} == {f"M{number}"}
    assert len(page.rows("label-table")) == len(table(out, "study_labels")) > 200
    assert sum(int(row[3]) for row in page.rows("doubted")) == len(doubted)
    assert set(doubted["cell"]) <= set(page.each("#doubted ~ details td:first-child"))
    browser.find_element("css selector", "#label-table + .listing input").send_keys("second cd19")
    assert {tuple(row[:2]) for row in page.rows("label-table")} == {("second", "CD19+ B")}
    assert table(out, "overcorrection").query("test == 'hidden'").empty
    text = page.value("document.body.innerText")
    assert "`" not in text and "integration report" in page.value("document.title")
    methods = page.each("#methods-text")[0]
    assert "“donor”" in methods and "Diehl et al. 2016. The Cell Ontology" in methods
    assert "Harmony (" not in methods and "label table" not in methods


def test_the_layout_picks_out_a_branch_under_any_colouring(browser, out):
    page = Page(browser, out, LAPTOP)
    assert len(page.each("#key li")) == len(set(page.lit())) == 22 and AWKWARD in page.each(
        "#key li"
    )
    page.choose("colouring", "Given label")
    assert len(page.each("#key li")) == 64
    page.choose("colouring", "Study")
    page.choose("pick", "monocyte")
    cells = int(next(row[2] for row in page.rows("types") if row[0] == "monocyte"))
    assert len(page.lit()) == cells and abs(cells - 240) < 10 and len(set(page.lit())) == 3
    page.choose("pick", AWKWARD)
    page.value("Plotly.Fx.hover('plot', [{curveNumber: 0, pointNumber: 2639}])")
    assert AWKWARD in page.each(".hovertext")[0]


def test_the_menus_agree_with_the_layout_after_back(browser, out):
    page = Page(browser, out, LAPTOP)
    browser.get((out / "report.html").as_uri())
    page.choose("colouring", "Batch")
    browser.get("about:blank")
    browser.back()
    chosen = page.each("#colouring option:checked")[0]
    assert len(set(page.lit())) == {"Type": 22, "Batch": 9}[chosen]
