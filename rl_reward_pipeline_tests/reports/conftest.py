"""A real browser, in which any console message, dialog or request to another place fails a test."""

import shutil
from contextlib import ExitStack

import pytest

from rl_reward_pipeline_tests.reports.browser import launch_chromium
from rl_reward_pipeline_tests.servers import missing

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not shutil.which("chromium"):
        missing("Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    context, trouble, ours = browser.new_context(), [], ("file:", "http://127.0.0.1:")
    context.set_default_timeout(PATIENCE_MS)
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda one: trouble.append(one.error))
    context.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda one: one.url.startswith(ours) or trouble.append(one.url))
    yield (page := context.new_page())
    problem = page.locator("#problem:visible").all_text_contents()
    context.close()
    assert trouble + problem == []


@pytest.fixture(params=["report", "viewer"])
def front(request):
    """Gives the address of a project's page: its static report, and then its viewer."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.viewer.server import serving

    def address_of(folder):
        if request.param == "report":
            return (folder / "reports" / "index.html").as_uri()
        return servers.enter_context(serving(load_config(folder / "rl_reward.toml"), 0))

    with ExitStack() as servers:
        yield address_of
