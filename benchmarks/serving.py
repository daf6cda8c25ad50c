"""A real `askless label` process, a client for its server, and a real browser."""

import csv
import http.client
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def write_csv(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@contextmanager
def label_command(file, *options, env=None, askless=("-m", "askless")):
    """Yield the process and the address that it prints. It is killed on leaving."""
    command = [sys.executable, *askless, "label", file, "--no-browser", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": env}
    with subprocess.Popen([*command, *options], **pipes) as process:
        try:
            said = ""
            while not (link := re.search(r"Answer at (\S+)", said)):
                if not (line := process.stdout.readline()):
                    raise RuntimeError(f"askless label did not start:\n{said}")
                said += line
            yield process, link[1]
        finally:
            process.kill()


def fetch(link, path, body=None, headers=None):
    """Return the response to a GET or, with a `body`, a POST. Its `content` has been read."""
    address = urlsplit(link)
    with closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        method = "GET" if body is None else "POST"
        connection.request(method, address.path + path, body, headers or {})
        response = connection.getresponse()
        response.content = response.read()
        return response


class RefusedError(Exception):
    """The server replied with an error."""


class Tab:
    """Makes the calls that one browser tab would."""

    def __init__(self, link, name="tab"):
        self.link, self.name = link, name

    def call(self, action, card=None, **fields):
        about = {key: card[key] for key in ("id", "row", "seen")} if card else {}
        response = fetch(
            self.link, f"api/{action}", json.dumps({"tab": self.name} | about | fields)
        )
        if response.status != 200:
            raise RefusedError(f"{response.status} {response.content.decode()}")
        return json.loads(response.content)


@contextmanager
def chromium():
    """Start the system's Chromium or else Playwright's, installing that if need be."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, _BROWSERS)), None)
        if path is None and not Path(playwright.chromium.executable_path).exists():
            install = subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])
            if install.returncode:
                raise RuntimeError("No Chromium is on PATH, and none could be fetched. Install it.")
        with closing(playwright.chromium.launch(executable_path=path)) as browser:
            yield browser


def ready_row(page):
    """Wait until the page takes an answer, and return the row on show, or None if there is none."""
    page.wait_for_selector("#bar[aria-busy=false]", state="attached")
    shown = page.get_attribute("#stage", "data-shown")
    return int(shown.removeprefix("row-")) if shown.startswith("row-") else None
