from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rl_reward_pipeline.core.plain_text import markdown_text, printable, shorten


def test_terminal_escapes_are_spelled_out():
    assert printable("a\x1b[2J\x9b\u202e\rb\r\nc") == "a\\x1b[2J\\x9b\\u202e\\rb\nc"


def test_shortened_text_is_one_line_and_says_that_it_was_cut():
    assert shorten("a\n  b", 10) == "a b"
    assert shorten("abcdef", 4) == "abc…"


@settings(derandomize=True)
@given(st.text("ab_*`[]()<>|!#&;~\\ \n", max_size=30))
def test_markup_in_a_table_cell_stays_text(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(f"| x {markdown_text(text)} x |\n|---|")
    (cell,) = [token for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in cell.children] == [
        ("text", f"x {' '.join(text.split())} x")
    ]
