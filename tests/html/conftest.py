"""One headless Chromium for all tests, and pages made by the product from saved profiles."""
import functools
import itertools
import os
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from harness import BUILD, run

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         # The browser's own toolbar and window would take half of the suite's time. A page gets its
         # size from `show`.
         "--app=data:,", "--window-size=400,300", "--disable-site-isolation-trials",
         "--disable-features=BackForwardCache,RenderDocument,"
         "WebUIOmniboxPopup,WebUIOmniboxAimPopup"]
WIDE, NARROW, HEIGHT = 1280, 400, 800

# Whether all of `e` is in the window, with nothing in front of its corners.
IN_VIEW = """[...e.getClientRects()].length > 0 && [...e.getClientRects()].every(box =>
    [[box.left + 4, box.top + 4], [box.right - 4, box.bottom - 4]].every(
        ([x, y]) => e.contains(document.elementFromPoint(x, y))))"""

# Scrolls to an element and gives its middle, unless something is in front of that.
POINT_AT = """
    const e = [...document.querySelectorAll(arguments[0])]
        .find(e => e.textContent.includes(arguments[1]));
    if (!e) return null;
    e.scrollIntoView({block: 'center', inline: 'center'});
    const box = e.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
    return e.contains(document.elementFromPoint(x, y)) ? {x, y} : null"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def wait_until(self, condition):
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: condition())

    def click(self, selector, text=""):
        """Click the first element that matches and holds `text`, as a pointer would."""
        point = self.driver.execute_script(POINT_AT, selector, text)
        assert point, f"no {selector} with {text!r} can be clicked"
        for event in "mousePressed", "mouseReleased":
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                        {"type": event, "button": "left", "clickCount": 1, **point})

    def in_view(self, selector):
        return set(self.each(selector, IN_VIEW)) == {True}

    def fits(self):
        """Whether nothing has to be scrolled sideways."""
        return not any(self.each("html, .scroll", "e.scrollWidth > e.clientWidth"))

    def focused(self):
        return self.driver.execute_script("return document.activeElement.id")

    def filter(self, text, selector="input[type=search]"):
        """Paste `text` over what the box holds."""
        self.driver.execute_script("const e = document.querySelector(arguments[0]);"
                                   "e.focus(); e.select()", selector)
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def each(self, selector, expression):
        """A JavaScript expression of `e`, for every element that matches."""
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        """What the reader sees of the first element that matches."""
        return self.each(selector, "e.innerText")[0]

    def table(self, selector):
        """The cells of a table, by column title."""
        rows = self.each(f"{selector} tbody tr",
                         "[...e.cells].map(cell => cell.textContent.trim())")
        titles = [title.replace("\xa0", " ") for title in self.texts(f"{selector} th")]
        return dict(zip(titles, map(list, zip(*rows))))

    def press(self, *keys):
        """Type into whatever has the focus, and give what has it afterwards."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        return self.driver.switch_to.active_element


@pytest.fixture(scope="session")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as chrome:
        yield chrome


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Saves one of the profiles in scenes.c."""
    folder = tmp_path_factory.mktemp("scenes")

    @functools.cache
    def save(name):
        subprocess.run([BUILD / "html" / "scenes", name, folder / name], check=True)
        return folder / name
    return save


@pytest.fixture
def width():
    return WIDE


def pytest_generate_tests(metafunc):
    if getattr(metafunc.module, "AT_BOTH_WIDTHS", False):
        metafunc.parametrize("width", [WIDE, NARROW])


@pytest.fixture
def show(driver, tmp_path, width):
    """Opens what bpfc2c prints for these arguments. Anything on the console fails the test."""
    numbers = itertools.count()
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False})

    def open_page(view, *args, at=""):
        path = tmp_path / f"{next(numbers)}.html"
        run(view, "--format", "html", "-o", path, *args)
        driver.get(path.as_uri() + at)
        return Page(driver)
    yield open_page
    assert driver.get_log("browser") == []
