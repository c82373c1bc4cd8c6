import re

from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.words import stems, words


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_has_the_words_that_it_would_have_in_any_other(text):
    assert [*words(text), "é"] == words(f"{text} é")
    assert all(re.fullmatch(r"\w+", word) for word in words(text))


@given(st.text(st.characters(max_codepoint=0xDFF) | st.sampled_from("as_ \u2019\u2003\ud800😀")))
def test_in_spaced_scripts_words_and_stems_are_those_of_a_plain_pattern(text):
    lowered = text.lower()
    assert words(text) == re.findall(r"\w+", lowered.replace("\\n", " "))
    assert stems(text) == {part.rstrip("s")[:6] for part in re.findall(r"[^\W_]{3,}", lowered)}
