"""A citation opens its lines, wherever the repository lives."""

import shutil
from urllib.parse import unquote

import pytest
from playwright.sync_api import sync_playwright

from rl_reward_pipeline.survey.documents.citations import hosted_url
from rl_reward_pipeline.survey.findings import Checkout, Evidence
from rl_reward_pipeline_tests.reports.browser import launch_chromium
from rl_reward_pipeline_tests.repositories import METHODS, RND, commit, documents_of, git, survey_of
from rl_reward_pipeline_tests.servers import missing


@pytest.mark.parametrize(
    ("host", "file", "path"),
    [
        ("github.com", "a b/c#1.py", "blob/abc/a%20b/c%231.py#L7"),
        ("github.com", "README.rst", "blob/abc/README.rst?plain=1#L7"),
        ("gitlab.example.org", "a.ipynb", "-/blob/abc/a.ipynb?plain=1#L7"),
        ("bitbucket.org", "a.py", "src/abc/a.py#lines-7"),
        ("codeberg.org", "a.md", "src/commit/abc/a.md?display=source#L7"),
    ],
)
def test_a_hosted_line_is_linked_in_its_hosts_own_form(host, file, path):
    checkout = Checkout("", "abc", "abc", f"https://{host}/team/lib", is_hosted=True)
    assert hosted_url(Evidence(file, 7, "x"), checkout) == f"{checkout.web_url}/{path}"


def test_a_local_clone_shows_its_own_lines_without_their_credentials(tmp_path):
    token = "ghp_" + "a1B2" * 9
    head = commit(tmp_path / "lib", {"rnd.py": f"{RND}\nTOKEN = '{token}'\n# ```\n"})
    git(tmp_path / "lib", "remote", "add", "origin", "git@example.com:team/lib.git")
    documents = documents_of(survey_of(tmp_path, "lib"))
    assert "(cited/lib.md#rndpy-line-4)" in documents["COMPARISON_MATRIX.md"]
    lines = documents["cited/lib.md"]
    assert ">    4  class RND:" in lines and "TOKEN" in lines and token not in lines
    assert "````text" in lines and f"https://example.com/team/lib/blob/{head}/rnd.py#L4" in lines


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        missing("Chromium")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.mark.parametrize("width", [380, 1200])
def test_in_a_browser_every_citation_opens_its_line_and_keeps_its_number_whole(
    tmp_path, browser, width
):
    folder = "a_rather_long_folder/with Another (one)/é"
    commit(
        tmp_path / "lib", {f"{folder}/{name}": "\n" * 1200 + code for name, code in METHODS.items()}
    )
    survey = survey_of(tmp_path, "lib")
    documents_of(survey)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.set_default_timeout(120_000)
    targets = {}
    for name in ("COMPARISON_MATRIX", "RESEARCH_REPORT", "repositories/lib"):
        page.goto((survey.folder.parent / "out" / f"{name}.html").as_uri())
        links = page.eval_on_selector_all("main a[href*='cited/']", NUMBERS)
        assert links and {link["boxes"] for link in links} == {1}
        targets |= {link["href"]: link["line"] for link in links}
    for href, line in targets.items():
        page.goto(href)
        assert f"> {line}  " in page.inner_text(":target + pre"), unquote(href)
    page.close()


NUMBERS = """links => links.map(link => {
  const text = link.querySelector("code").lastChild, range = new Range();
  const start = text.data.lastIndexOf(":");
  range.setStart(text, start - 1);
  range.setEnd(text, text.length);
  return {href: link.href, line: text.data.slice(start + 1), boxes: range.getClientRects().length};
})"""
