"""The report in real Chromium, opened from disk. Any console message or network request fails."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rl_reward_pipeline.reports.documents import write_document_pages
from rl_reward_pipeline_tests.reports.browser import launch_chromium
from rl_reward_pipeline_tests.reports.history import TASKS, build_report, history, record
from rl_reward_pipeline_tests.servers import missing

MARKUP = '</script><img src=x onerror="alert(1)">**bold** &amp; #?'
SHAPING = "[shaping.reward_penalties]\npenalize_empty_final_answer = true\n"
VIEWS = ("overview", "breaks", "runs", "agents", "novelty", "shaping", "scorers", "labels")
EVERY_VIEW = (*VIEWS, "run?id=bad-1", "compare?id=bad-1&with=good-1")

PATIENCE_MS = 120_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        missing("Chromium")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda one: one.url.startswith("file:") or trouble.append(one.url))
    yield page
    problem = page.locator("#problem:visible").all_text_contents()
    page.close()
    assert trouble + problem == []


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    build_report(folder, history(), SHAPING, repositories='["."]')
    return folder


def visit(page, folder, view=""):
    page.goto(f"{(folder / 'reports' / 'index.html').as_uri()}#{view}")
    expect(page.locator(f"#view-{view.partition('?')[0] or 'overview'}")).to_be_visible()


def listed(page):
    return page.locator(".runs td:first-child a")


def test_the_overview_leads_from_last_weeks_failure_to_its_step(page, folder):
    visit(page, folder)
    expect(page.locator("h2:visible").first).to_contain_text("Too little data")
    expect(page.locator(".ranking li")).to_have_count(1)
    expect(page.locator(".ranking li")).to_contain_text("No such file or directory")
    expect(page.locator(".ranking li")).to_contain_text("3 runs")
    page.get_by_role("link", name="See one").click()
    expect(page.locator(".step.breaking")).to_be_focused()
    expect(page.locator(".step.breaking")).to_contain_text("cp dta/ledger5.csv backup/")


def test_runs_are_filtered_searched_and_sorted(page, folder):
    visit(page, folder, "runs")
    expect(listed(page)).to_have_count(2 * TASKS)
    page.get_by_label("Sort by").select_option("Most steps")
    expect(listed(page).nth(TASKS - 1)).to_have_text("good-0")
    page.get_by_role("combobox", name="Outcome").select_option("failure")
    page.get_by_label("When").select_option("recent")
    expect(listed(page)).to_have_text(["bad-5", "bad-4", "bad-3"])
    page.get_by_role("searchbox").fill("TASK-4")
    expect(listed(page)).to_have_text(["bad-4"])
    page.reload()
    expect(listed(page)).to_have_text(["bad-4"])
    page.get_by_role("link", name="Clear filters").click()
    expect(listed(page)).to_have_count(2 * TASKS)
    page.get_by_role("searchbox").fill("shelfmark-2")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.get_by_label("Search the text of steps too").check()
    expect(listed(page)).to_have_text(["bad-2", "good-2"])


def test_a_run_shows_each_step_with_its_reasons(page, folder):
    visit(page, folder, "runs?agent=hasty")
    page.get_by_role("link", name="bad-2").click()
    expect(page.get_by_role("heading", name="Likely broke at step 1")).to_be_visible()
    expect(page.locator(".step")).to_have_count(3)
    for words in ("cp dta/ledger2.csv", "cannot stat", "Why", "hindsight", "process", "on a retry"):
        expect(page.locator(".step.breaking")).to_contain_text(words)
    page.get_by_role("link", name="← Runs").click()
    expect(listed(page)).to_have_count(TASKS)


def test_a_failure_is_lined_up_with_a_success(page, folder):
    visit(page, folder, "run?id=bad-2")
    page.get_by_role("link", name="Compare with a success").click()
    expect(page.locator(".same summary").first).to_contain_text("Step 0: the same action")
    parting = page.locator(".parting + .sides .step")
    expect(parting).to_contain_text(["cp dta/ledger2.csv", "cp data/ledger2.csv"])
    expect(page.locator(".gap + .step")).to_contain_text("ls backup")


def test_saved_labels_are_taken_by_evaluate(page, folder, cli, tmp_path):
    visit(page, folder, "run?id=bad-0")
    for step, mark in ((0, "Bad"), (0, "Good"), (1, "Bad"), (2, "Bad"), (2, "Bad")):
        page.get_by_role("group", name=f"Mark step {step}").get_by_text(mark).click()
    page.reload()
    page.get_by_role("link", name="Labels (2)").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.jsonl").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    assert [json.loads(line) for line in saved.read_text().splitlines()] == [
        {"trajectory_id": "bad-0", "step_index": 0, "label": "good"},
        {"trajectory_id": "bad-0", "step_index": 1, "label": "bad"},
    ]
    labels = cli("evaluate", "--labels", saved, "--strict", "--json", cwd=folder).json["labels"]
    assert (labels["good"], labels["bad"]) == (1, 1)


def test_a_step_is_found_and_marked_by_keyboard_alone(page, folder):
    visit(page, folder, "runs")
    page.keyboard.type("/bad-3")
    expect(listed(page)).to_have_text(["bad-3"])
    for _ in range(8):  # five filters, the link that clears them, the checkbox, the run
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="bad-3")).to_be_focused()
    page.keyboard.type("jjjkb")
    expect(page.locator(".step.breaking [aria-pressed=true]")).to_have_text("Bad")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 340)])
def test_every_page_fits_the_screen_and_draws_its_charts(page, folder, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for view in EVERY_VIEW:
        visit(page, folder, view)
        expect(page.locator(".view:visible canvas:not([width])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    assert page.evaluate("Object.keys(Chart.instances).length") >= 6
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(paper[4:].split(",")[0]) < 128) == (scheme == "dark")


def test_markup_and_escapes_in_a_log_stay_text(page, tmp_path):
    commands = [(MARKUP, f"Error: {MARKUP}\x1b[31m\u202e")]
    fields = {"task_id": MARKUP, "agent": MARKUP, "prompt": MARKUP, "outcome": 0}
    build_report(tmp_path, [*history(), record(MARKUP, commands, **fields), f"{{{MARKUP}"])
    for view in VIEWS:
        visit(page, tmp_path, view)
    visit(page, tmp_path, "agents")
    page.get_by_role("link", name=MARKUP).click()
    listed(page).click()
    expect(page.locator("h1:visible")).to_have_text(MARKUP)
    expect(page.locator(".step").first).to_contain_text(f"Error: {MARKUP}\\x1b[31m\\u202e")
    expect(page.locator("img, strong")).to_have_count(0)


def test_the_policy_stops_a_script_that_is_not_the_reports_own(browser, folder, tmp_path):
    html = (folder / "reports" / "index.html").read_text(encoding="utf-8")
    (tmp_path / "index.html").write_text(f"{html}<script>window.ran = 1</script>", "utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert page.evaluate("window.ran") is None
        expect(page.get_by_role("alert")).to_contain_text("copy the report_files folder")


def test_an_empty_report_says_what_to_do(page, tmp_path):
    build_report(tmp_path, [])
    visit(page, tmp_path)
    expect(page.locator(".empty")).to_contain_text("rl-reward run")


def test_the_report_and_the_survey_link_to_each_other(page, folder):
    documents = {"RESEARCH_REPORT.md": "# Findings\n[More](repos/a.md)", "repos/a.md": "# One"}
    write_document_pages(folder / "reports", documents, beside_score_report=True)
    visit(page, folder)
    for link, heading in (("Survey", "Findings"), ("More", "One"), ("Rewards", "Overview")):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator("h1:visible")).to_have_text(heading)
