"""The page in Chromium."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from clweave.cli import main
from tests.cli.report.examples import made_up_profile, write_example

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,800"
)
MARKUP = "</script></title></style></svg><img src=x onerror=alert(1)><!-- {{ 7 * 7 }} &amp; `"


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on PATH; on Debian, install chromium and chromium-driver"
    return found


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, path):
        self.browser, self.url = browser, path.as_uri()
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(self.url)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of those elements that are displayed."""
        found = self.browser.find_elements(By.CSS_SELECTOR, selector)
        return [each.text for each in found if each.is_displayed()]

    def evaluate(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def show_kernel(self, name):
        """The page follows its address some time after the click."""
        tab = self.browser.find_element(By.LINK_TEXT, name)
        tab.click()
        article = self.one(tab.get_dom_attribute("href"))
        WebDriverWait(self.browser, 60, 0.02).until(lambda browser: article.is_displayed())

    def marked_lines(self):
        return self.evaluate("[...document.querySelectorAll('tr.marked')].map(row => row.id)")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def assert_quiet(self):
        """No script error, nothing blocked, and no request but for the page."""
        assert self.browser.get_log("browser") == []
        events = [json.loads(e["message"])["message"] for e in self.browser.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        assert {each["request"]["url"] for each in sent} - {"data:,"} == {self.url}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = write_example(tmp_path_factory.mktemp("page"))
    profile, path = file.with_name("p.json"), file.with_name("k.html")
    profile.write_text(made_up_profile(file).to_json())
    assert main(["report", str(file), "-o", str(path), "--profile", str(profile)]) == 0
    return path


@pytest.fixture
def page(browser, path):
    page = Page(browser, path)
    yield page
    page.assert_quiet()


def test_contents(page):
    assert page.texts("h2") == ["Profile", "Initiation intervals", "Pipeline", "Memory"]
    assert page.texts("#L0-6 .ii, #L0-6 .code") == ["6", "        sum += scaled(in[i]);"]
    assert page.texts(".card h3 > :not(small)") == ["II 6", "Loop at line 5"]
    assert "II 6 → 1" in page.one(".outcome").text
    assert page.texts(".spots tr:nth-child(2) td") == [
        *("line 6", "load in", "1,000", "", "16%", "2%", "75%")
    ]
    assert page.one(".roofline circle").is_displayed()


def test_each_kernel_has_its_own_figures_on_a_shared_line(page):
    assert page.texts("#L1-1 .ii") == ["6"]
    page.show_kernel("mirror")
    assert page.texts("#L1-1 .ii, #L0-6 .ii") == ["", "1"]
    assert page.texts(".arrays tbody td:first-child") == ["tile\nlocal"]
    assert "Profile" not in page.texts("h2")


def test_picture_and_source_mark_each_other(page):
    page.one("#L0-17 a").click()
    assert "load tile" in page.texts(".part.marked .title")
    assert page.one("#status").text.startswith("line 17: 1 load tile")
    page.one("#k1 .part.barrier").click()
    assert (page.marked_lines(), page.texts(".part.marked .title")) == (["L0-16"], ["barrier"])


def test_every_link_has_a_target_and_every_label_fits_its_box(page):
    targets = "[...document.querySelectorAll('a[href]')].map(a => a.getAttribute('href'))"
    assert page.evaluate(f"{targets}.filter(id => !document.querySelector(id))") == []
    page.show_kernel("mirror")
    spare = page.evaluate(
        "[...document.querySelectorAll('#k1 .part text')].map(text =>"
        "text.parentNode.querySelector('rect').getBBox().width - text.getBBox().width)"
    )
    assert len(spare) > 20 and min(spare) > 0


def test_the_keyboard_reaches_lines_and_picture(page):
    page.press(Keys.TAB * 6, Keys.ENTER)
    assert page.marked_lines() == ["L0-2"]
    page.press(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    assert page.marked_lines() == ["L0-6"]
    page.press(Keys.ESCAPE)
    assert page.marked_lines() == []
    page.evaluate("document.querySelector('#k0 .part.loop').focus()")
    page.press(Keys.ENTER)
    assert page.marked_lines() == ["L0-5"]


def test_dark_mode_follows_the_system(page):
    def brightness(scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
        colours = map(page.one("body").value_of_css_property, ("background-color", "color"))
        return [int(colour.split(",")[1]) for colour in colours]

    (dark_page, light_ink), (light_page, dark_ink) = brightness("dark"), brightness("light")
    assert max(dark_page, dark_ink) < 60 and min(light_page, light_ink) > 200


def test_markup_stays_text(browser, tmp_path):
    header = tmp_path / "<b onclick='x'>&lt;.h"
    header.write_text(f"int twice(int x) {{ return x * x; }} // {MARKUP}\n")
    lines = [
        f'#include "{header.name}"',
        f'constant char text[] = "{MARKUP}"; /* {MARKUP} */',
        f"#warning {MARKUP}",
        "kernel void script(global int *img, int script) { *img = twice(*img) + (0 <script> 1);",
        f'#line 9 "{MARKUP}"',
        "for (int i = 0; i < script; i++) img[img[i]] = text[i]; }",
    ]
    (tmp_path / "<").mkdir()
    file = tmp_path / '</script><i title="x">.cl'
    file.write_text("\n".join(lines))
    options = [f"-I{tmp_path}", f"-DUNUSED={MARKUP}"]
    assert main(["report", str(file), "-o", str(tmp_path / "k.html"), *options]) == 0

    page = Page(browser, tmp_path / "k.html")
    assert page.texts(".listing code") == [*lines, header.read_text().strip(), lines[-1]]
    assert page.texts("summary") == [str(file), str(header), f"{MARKUP}, as #line numbers it"]
    assert browser.title.startswith(str(file))
    assert MARKUP in page.one(".remark").text and MARKUP in page.one(".options").text
    page.one("#L2-9 a").click()
    assert page.one("#status").text.startswith(MARKUP.rpartition("/")[2])
    assert page.evaluate("document.querySelectorAll('script, style, img, [onclick]').length") == 2
    page.assert_quiet()
