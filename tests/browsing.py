"""A real Firefox, and the server of `superstructure explore` as a user starts it. Without Firefox, the tests fail."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

PREFERENCES = {
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "browser.download.viewableInternally.enabledTypes": "",
    "network.dns.disabled": True,  # the pages need no name looked up, and nor should Firefox for its own ends
}


def firefox(downloads):
    programs = {name: shutil.which(name) for name in ("firefox", "geckodriver")}
    assert all(programs.values()), "Firefox and geckodriver must be on the PATH; `make test` installs them."
    options = webdriver.FirefoxOptions()
    environment = dict(os.environ)
    in_conda = Path(programs["firefox"]).with_name("FirefoxApp") / "firefox"
    if in_conda.exists():  # conda-forge puts a script on the PATH, and leaves its libraries to be found
        options.binary_location = str(in_conda)
        environment["LD_LIBRARY_PATH"] = str(in_conda.parents[2] / "lib")
    options.add_argument("--headless")
    for name, value in (PREFERENCES | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(programs["geckodriver"], env=environment))


@contextmanager
def exploring(folder):
    """Yields the address that the command prints."""
    command = [Path(sys.executable).with_name("superstructure"), "explore", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(match[0] for line in server.stdout if (match := re.search(r"http://\S+", line)))
        finally:
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0


class Page:
    """The explorer, by the names of its parts."""

    def __init__(self, driver, address, size=(1400, 950)):
        self.driver = driver
        driver.switch_to.default_content()
        driver.set_window_size(*size)
        driver.get(address.as_uri() if isinstance(address, Path) else address)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def __getitem__(self, name):
        return self.driver.find_element("css selector", f'[data-part="{name}"]')

    def until(self, holds):
        return WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: holds())

    def settle(self):
        self.until(lambda: self.all('.explorer[aria-busy="false"]'))

    def choose(self, name, label):
        next(own for own in self[name].find_elements("tag name", "option") if own.text == label).click()

    def press(self, label):
        next(own for own in self.all(".explorer button") if own.text == label).click()

    def search(self, text):
        self["search"].clear()
        self["search"].send_keys(text + Keys.ENTER)

    def shown(self, kind):
        """The names of the nodes or of the edges."""
        selector = json.dumps(f'.{kind}:not([display="none"]) > title')
        return self.driver.execute_script(
            f"return [...document.querySelectorAll({selector})].map(it => it.textContent)"
        )

    def drawn(self, name):
        find = "[...document.querySelectorAll('.node > title, .edge > title')].find(it => it.textContent === name)"
        return self.driver.execute_script(f"const name = arguments[0]; return {find}.parentElement", name)

    def scroll_to(self, name):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", self[name])
