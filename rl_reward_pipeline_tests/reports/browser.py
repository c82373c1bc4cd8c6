"""Starting the system's Chromium, with its own calls to the network turned off."""

import shutil

_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


def visit(page, url, view=""):
    page.goto(f"{url}#{view}")
    page.locator(f"#view-{view.partition('?')[0] or 'overview'}").wait_for()
