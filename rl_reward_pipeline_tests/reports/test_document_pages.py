"""Markdown documents as pages."""

import pytest

from rl_reward_pipeline.reports.documents import write_document_pages


def page_of(folder, text, *, beside_score_report=True):
    documents = {"repos/a b.md": text, "TOP.md": "# Top"}
    pages = write_document_pages(folder, documents, beside_score_report=beside_score_report)
    return pages[0].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("target", "href"),
    [
        ("../TOP.md#risks", "../TOP.html#risks"),
        ("a%20b.md", "a%20b.html"),
        ("unknown.md", "unknown.md"),
        ("https://example.org/TOP.md#L3", "https://example.org/TOP.md#L3"),
    ],
)
def test_only_links_between_the_documents_are_rewritten(tmp_path, target, href):
    assert f'<a href="{href}">there</a>' in page_of(tmp_path, f"[there]({target})")


def test_markup_images_and_script_links_do_not_take_effect(tmp_path):
    page = page_of(tmp_path, "# <b>x</b>\n<script>a</script> ![i](i.png) [j](javascript:a)")
    assert "<title>&lt;b&gt;x&lt;/b&gt;</title>" in page
    assert not any(part in page for part in ("<b>", "<script", "<img", 'href="javascript'))


def test_headings_get_anchors_and_tables_need_no_inline_style(tmp_path):
    page = page_of(tmp_path, "## Phase 1: `now`\n| n |\n|--:|\n| 3 |")
    assert '<h2 id="phase-1-now">' in page
    assert '<td class="number">3</td>' in page


@pytest.mark.parametrize("beside", [True, False])
def test_the_score_report_is_linked_only_where_there_is_one(tmp_path, beside):
    assert ('href="../index.html"' in page_of(tmp_path, "", beside_score_report=beside)) == beside
