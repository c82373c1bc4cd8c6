"""Labels given in the static report and in the viewer are never lost."""

import json
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.viewer.server import serving
from rl_reward_pipeline_tests.reports.browser import visit
from rl_reward_pipeline_tests.reports.history import build_report, history

PRESS_AT_ONCE = """(keys) => [...keys].forEach((key) =>
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""
REFUSE_STORAGE = """for (const name of ["localStorage", "sessionStorage"])
  Object.defineProperty(window, name, { get() { throw new DOMException("refused"); } });"""


@pytest.fixture(scope="module")
def unlabelled(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "old.csv").write_text("trajectory_id,step_index,label\ngood-5,0,good\n")
    build_report(folder, history(), '[evaluation]\nlabels = "old.csv"')
    return folder


@pytest.fixture
def folder(unlabelled, tmp_path):
    return shutil.copytree(unlabelled, tmp_path / "project")


def group(page, step):
    return page.locator(".timeline").get_by_role("group", name=f"Label step {step}")


def pressed(page):
    return page.locator(".timeline [aria-pressed=true]")


def give(page, step, label):
    (button := group(page, step).get_by_text(label)).click()
    expect(button).to_have_attribute("aria-pressed", "true")


def test_one_key_labels_and_another_undoes_or_goes_on(page, front, folder):
    visit(page, front(folder))
    page.get_by_role("button", name="Label a run").press("Enter")
    expect(heading := page.locator("#view-run h1")).to_be_focused()
    first = heading.text_content()
    page.keyboard.type("cjgjjbxu")
    expect(page.locator("#toast")).to_contain_text("is bad again")
    page.reload()
    expect(pressed(page)).to_have_text(["Good", "Cause", "Bad"])
    page.keyboard.type("uu")
    expect(pressed(page)).to_have_text(["Cause"])
    page.evaluate(PRESS_AT_ONCE, "nb")
    expect(heading).not_to_have_text(first)
    expect(pressed(page)).to_have_count(0)
    page.go_back()
    expect(pressed(page)).to_have_text(["Cause"])


def test_the_same_label_in_two_tabs_stays(page, front, folder):
    url, other = front(folder), page.context.new_page()
    for tab in (page, other):
        visit(tab, url, "run?id=bad-0")
    give(page, 0, "Good")
    for tab in (page, other):
        give(tab, 1, "Bad")
    page.reload()
    expect(pressed(page)).to_have_text(["Good", "Bad"])


def test_a_served_report_has_one_store_for_both_its_addresses(page, folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder / "reports")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        visit(page, url, "run?id=bad-0")
        give(page, 1, "Cause")
        visit(page, f"{url}index.html", "run?id=bad-0")
        expect(pressed(page)).to_have_text(["Cause"])
        server.shutdown()


def test_refused_storage_is_said_and_the_labels_can_still_be_saved(page, folder):
    page.add_init_script(REFUSE_STORAGE)
    visit(page, (folder / "reports" / "index.html").as_uri(), "run?id=bad-0")
    give(page, 1, "Bad")
    expect(page.get_by_role("alert")).to_contain_text("does not let the page keep labels")
    page.get_by_role("link", name="Labels").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.jsonl").click()
    saved = json.loads(download.value.path().read_text())
    assert saved == {"trajectory_id": "bad-0", "step_index": 1, "label": "bad"}


def test_a_reports_labels_add_to_the_projects_in_evaluate_and_in_the_viewer(page, folder, cli):
    visit(page, (folder / "reports" / "index.html").as_uri(), "run?id=bad-0")
    for step, label in ((0, "Bad"), (0, "Good"), (1, "Cause"), (2, "Bad")):
        give(page, step, label)
    page.get_by_role("link", name="Labels").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.jsonl").click()
    download.value.save_as(saved := folder / download.value.suggested_filename)
    _, *command = page.locator("#view-labels pre").text_content().split()
    labels = cli(*command, "--strict", "--json", cwd=folder).json["labels"]
    assert labels["good"] == 2
    with serving(load_config(folder / "rl_reward.toml"), 0) as url:
        visit(page, url, "labels")
        page.locator("#import-labels").set_input_files(saved)
        expect(page.locator("#label-count")).to_have_text("4 steps labelled")
        expect(page.locator("#view-labels [data-trust]")).to_contain_text("19 more failed runs")
