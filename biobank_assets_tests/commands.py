"""The product as users meet it: a command, a server and a browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
import requests

COMMAND = [sys.executable, "-m", "biobank_assets"]


def biobank(*arguments, expect=0):
    """Runs the command, and returns all that it printed."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert done.returncode == expect, printed
    assert "Traceback" not in printed, printed
    return printed


def eventually(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain."
        time.sleep(0.5)
    return value


@contextmanager
def serving(*arguments):
    """Runs `biobank ui` or `biobank serve` on a free port, and gives its address when it is up."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None, "The server has exited."
        with suppress(requests.RequestException):
            return requests.get(url, timeout=10).ok

    with subprocess.Popen([*COMMAND, *map(str, arguments), "--port", str(port)]) as server:
        try:
            eventually(answers)
            yield url
        finally:
            server.terminate()


@contextmanager
def browser_page(width=1500, height=950):
    """A page in Chromium that can reach only this machine and its files."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser.new_page(viewport={"width": width, "height": height})
        browser.close()
