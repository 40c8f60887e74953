"""One headless Chromium for all tests, and pages made by the product from saved profiles."""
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
         "--disable-dev-shm-usage", "--window-size=1280,1000"]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def wait_for(self, selector):
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: self.all(selector))

    def each(self, selector, expression):
        """A JavaScript expression of `e`, for every element that matches."""
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def table(self, selector):
        """The cells of a table, by column title."""
        rows = self.each(f"{selector} tbody tr", "[...e.cells].map(cell => cell.textContent)")
        return dict(zip(self.texts(f"{selector} th"), map(list, zip(*rows))))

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
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as chrome:
        yield chrome


@pytest.fixture
def scene(tmp_path):
    """Saves one of the profiles in scenes.c."""
    def save(name):
        subprocess.run([BUILD / "html" / "scenes", name, tmp_path / name], check=True)
        return tmp_path / name
    return save


@pytest.fixture
def show(driver, tmp_path):
    """Opens what bpfc2c prints for these arguments. Anything on the console fails the test."""
    numbers = itertools.count()

    def open_page(view, *args):
        path = tmp_path / f"{next(numbers)}.html"
        run(view, "--format", "html", "-o", path, *args)
        driver.get(path.as_uri())
        return Page(driver)
    yield open_page
    assert driver.get_log("browser") == []
