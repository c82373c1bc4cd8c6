"""Reading the static report and the viewer, which must behave alike, in real Chromium."""

import pytest
from playwright.sync_api import expect

from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.reports.documents import write_document_pages
from rl_reward_pipeline.viewer.server import serving
from rl_reward_pipeline_tests.reports.browser import visit
from rl_reward_pipeline_tests.reports.history import build_report, history, record, write_log

MARKUP = '</script><img src=x onerror="alert(1)">**bold** &amp; #?'
SHAPING = "[shaping.reward_penalties]\npenalize_empty_final_answer = true\n"
VIEWS = (
    "overview",
    "breaks",
    "runs",
    "agents",
    "change",
    "labels",
    "scorers",
    "novelty",
    "shaping",
)


def unusual_runs():
    """A crew's two attempts, worded differently; one of 200 steps; and one made of markup."""
    total = ("wc -l < east.csv | tee units.txt", "7")
    wrong = [("ls -la", "a"), ("grep east orders_old.csv > east.csv", ""), total]
    right = [
        ("ls", "a"),
        ("head -1 orders.csv", "id"),
        ("grep east orders.csv > east.csv", ""),
        total,
    ]
    crew = {"task_id": "units", "agent": "crew", "prompt": "Count the east into units.txt."}
    runs = [
        record("units-bad", wrong, outcome=0, **crew),
        record("units", right, outcome=1, **crew),
    ]
    for message in (m for run in runs for m in run["messages"] if m["role"] == "assistant"):
        message["name"] = "editor" if message["content"] else "analyst"
    looks = [(f"cat page{number}.txt", f"Seite {number} Übung") for number in range(199)]
    fields = {"task_id": MARKUP, "agent": MARKUP, "prompt": MARKUP, "outcome": 0}
    markup = record(MARKUP, [(MARKUP, f"Error: {MARKUP}\x1b[31m\u202e")], **fields)
    return [*runs, record("long", looks, outcome=0, agent="reader"), markup, f"{{{MARKUP}"]


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    build_report(folder, [*history(), *unusual_runs()], SHAPING, repositories='["."]')
    documents = {"RESEARCH_REPORT.md": "# Findings\n[More](repos/a.md)", "repos/a.md": "# One"}
    write_document_pages(folder / "reports", documents, beside_score_report=True)
    return folder


def listed(page):
    return page.locator(".runs td:first-child a")


def test_the_first_screen_leads_from_what_to_mend_to_the_evidence(page, front, folder):
    visit(page, front(folder))
    expect(page.locator("h1:visible")).to_have_text("What to mend first")
    expect(page.locator("#view-overview")).not_to_contain_text("AUROC")
    page.locator(".mend h3 a").first.click()
    expect(listed(page).first).to_be_visible()
    count = page.locator(".mend h3 a").first.text_content().split()[0]
    expect(listed(page)).to_have_count(int(count))
    page.get_by_role("link", name="bad-2").click()
    expect(page.locator(".diagnosis")).to_contain_text("Require a passing check")
    expect(page.locator(".timeline mark.evidence")).to_have_count(1)
    facing = page.locator(".suspect .step")
    expect(facing).to_contain_text(["cp dta/ledger2.csv", "cp data/ledger2.csv"])
    expect(facing.locator("mark.differs")).to_have_text(["dta", "data"])
    for link, heading in (("Survey", "Findings"), ("More", "One"), ("Rewards", "What to mend")):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator("h1:visible")).to_contain_text(heading)


def test_runs_are_filtered_searched_and_sorted(page, front, folder):
    url = front(folder)
    for query, found in (
        ("q=failed+ledger&from=2026-03-11&to=2026-03-17", ["bad-5", "bad-4", "bad-3"]),
        ('q="CANNOT+stat+%27dta/ledger4"', ["bad-4"]),
        ('q="failed"', []),
        ("q=übung", ["long"]),
        ("q=shelfmark-2&sort=steps", ["good-2", "bad-2"]),
        ("q=TASK-4&label=success", ["good-4"]),
        ("day=2026-03-02&source=logs&sort=blame", ["bad-0", "good-0"]),
        ("error=No+such+file+or+directory&to=2026-03-05", ["bad-1", "bad-0"]),
    ):
        visit(page, url, f"runs?{query}")
        expect(page.locator("#run-count")).to_contain_text(f"{len(found)} of 16 runs")
        expect(listed(page)).to_have_text(found)
    page.get_by_role("link", name="Clear filters").click()
    expect(listed(page)).to_have_count(16)
    page.get_by_role("searchbox").fill('"Seite 150"')
    page.get_by_role("link", name="Found in step 150").click()
    expect(page.locator(".step:focus mark.found")).to_have_text("Seite 150")
    assert page.locator(".timeline .step:not(.folded)").count() <= 6


def test_going_back_after_a_reload_finds_the_filter_place_and_focus(page, front, folder):
    page.set_viewport_size({"width": 360, "height": 500})
    visit(page, front(folder), "runs")
    page.keyboard.type("/failed")
    expect(listed(page)).to_have_count(9)
    for go_back in (page.go_back, page.get_by_role("link", name="← Runs").click):
        (link := page.get_by_role("link", name="bad-1")).focus()
        place = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="bad-1")).to_be_focused()
        page.reload()
        expect(page.locator(".diagnosis")).to_be_visible()
        go_back()
        expect(link).to_be_focused()
        expect(listed(page)).to_have_count(9)
        assert page.evaluate("scrollY") == place > 0


def test_an_agent_lists_the_runs_that_it_counts_under_its_own_name(page, front, folder):
    visit(page, front(folder), "agents")
    page.get_by_role("link", name="Failed", exact=True).click()
    expect(page.locator("#agent-table tbody th").first).to_have_text("hasty")
    row = page.locator("#agent-table tr", has_text="editor")
    assert row.locator("td").all_text_contents()[:2] == ["2", "1"]
    row.get_by_role("link", name="editor").click()
    expect(page.locator(".runs td:nth-child(3)")).to_have_text(["editorwith analyst"] * 2)


def test_attempts_part_at_a_change_and_not_at_a_rewording(page, front, folder):
    url = front(folder)
    visit(page, url, "compare?id=units&with=units-bad")
    parting = page.locator(".parting + .sides .step")
    expect(parting).to_contain_text(["grep east orders.csv", "grep east orders_old.csv"])
    expect(parting.locator("mark.differs")).to_have_text(["orders", "orders_old"])
    visit(page, url, "compare?id=units&with=units")
    expect(page.get_by_text("They made the same changes")).to_be_visible()


def test_every_screen_fits_a_phone_keeps_markup_as_text_and_shows_the_focus(page, front, folder):
    url = front(folder)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 340, "height": 640})
    for view in (*VIEWS, "run?id=nobody", "compare?id=bad-1&with=good-1", "run?id=long"):
        visit(page, url, view)
        expect(page.locator(".view:visible canvas:not([width])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, view
    assert page.evaluate("Object.keys(Chart.instances).length") >= 6
    page.locator(".timeline .fold").nth(100).focus()
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        bar, focused = (page.locator(one).bounding_box() for one in (".map", ":focus"))
        assert focused["y"] >= bar["y"] + bar["height"]
    visit(page, url, "agents")
    page.get_by_role("link", name=MARKUP).click()
    expect(listed(page)).to_have_count(1)  # the earlier list stays until the new one has come
    listed(page).click()
    expect(page.locator("h1:visible")).to_have_text(MARKUP)
    expect(page.locator(".step").first).to_contain_text(f"Error: {MARKUP}\\x1b[31m\\u202e")
    expect(page.locator("img, strong")).to_have_count(0)
    visit(page, url, "run?id=bad-1&step=length")
    expect(page.locator("h1:visible")).to_have_text("bad-1")


def test_the_viewer_compares_two_agents(page, folder):
    with serving(load_config(folder / "rl_reward.toml"), 0) as url:
        visit(page, url, "change")
        for side, agent in (("A: before", "careful"), ("B: after", "hasty")):
            page.get_by_role("group", name=side).get_by_label("Agent").select_option(agent)
        page.get_by_role("button", name="Compare").click()
        expect(page.locator(".verdict:visible h2")).to_have_text("B is worse")
        page.reload()
        page.get_by_role("link", name="Side by side").first.click()
        expect(page.locator(".parting + .sides .step")).to_contain_text(["cp data/", "cp dta/"])
        visit(page, url, "change?agent_a=careful&agent_b=crew")
        expect(page.locator(".verdict:visible")).to_contain_text("no task in common")


def test_a_written_comparison_sets_runs_of_one_id_side_by_side_on_a_phone(page, cli, tmp_path):
    for name, outcome in (("old", 1), ("new", 0)):
        runs = [run | {"id": run["task_id"]} for run in history() if run["outcome"] == outcome]
        write_log(tmp_path / f"{name}.jsonl", [*runs, record(name, [], outcome=1)])
    cli("compare", "old.jsonl", "new.jsonl", "--report", "out", cwd=tmp_path)
    page.set_viewport_size({"width": 340, "height": 640})
    visit(page, (tmp_path / "out" / "index.html").as_uri(), "change")
    expect(page.locator("#view-change")).to_contain_text("one side only: 1 task of A and 1 of B")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    (link := page.get_by_role("link", name="Side by side").last).press("Enter")
    parting = page.locator(".parting + .sides .step")
    expect(parting).to_contain_text(["A: task-5", "B: task-5"])
    expect(parting).to_contain_text(["cp data/ledger5", "cp dta/ledger5"])
    page.get_by_role("link", name="← Comparison").press("Enter")
    expect(link).to_be_focused()


def test_the_policy_stops_a_script_that_is_not_the_reports_own(browser, folder, tmp_path):
    html = (folder / "reports" / "index.html").read_text(encoding="utf-8")
    (tmp_path / "index.html").write_text(f"{html}<script>window.ran = 1</script>", "utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert page.evaluate("window.ran") is None
        expect(page.get_by_role("alert")).to_contain_text("copy the report_files folder")


def test_an_empty_history_says_what_to_do(page, front, tmp_path):
    build_report(tmp_path, [])
    visit(page, front(tmp_path))
    expect(page.locator(".empty")).to_contain_text("rl-reward run")
