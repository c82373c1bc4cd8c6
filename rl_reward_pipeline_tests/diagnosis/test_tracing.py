import re

from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.diagnosis.tracing import _stands_alone


@settings(derandomize=True, max_examples=300)
@given(st.text("a1 ,東", min_size=1, max_size=3), st.text("a1 ,東", max_size=12))
def test_a_value_stands_alone_where_no_latin_letter_or_digit_touches_it(word, text):
    alone = re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", text)
    assert _stands_alone(word, text) is (alone is not None)
