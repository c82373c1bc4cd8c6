import re

from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.words import words


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_has_the_words_that_it_would_have_in_any_other(text):
    assert [*words(text), "é"] == words(f"{text} é")
    assert all(re.fullmatch(r"\w+", word) for word in words(text))
