"""A workbench on a thread, and Chromium to drive it: for the tests, benchmarks and pictures."""

import os
import shutil
import threading
from contextlib import closing, contextmanager

from evidence_workbench import Server

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)

# Chromium would otherwise call its maker's hosts at every start.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def serving(folder, laboratory=None):
    """Gives the workbench's address."""
    server = Server(folder, laboratory)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.close()
        thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    # Its sandbox cannot start as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        launch = playwright.chromium.launch
        browser = launch(executable_path=CHROMIUM, args=_FLAGS, chromium_sandbox=not is_root)
        with closing(browser):
            yield browser


def settled(page):
    """Wait until the page shows the answer to all that was typed, and no work is under way."""
    page.wait_for_selector("[aria-busy=true], .working", state="detached")
