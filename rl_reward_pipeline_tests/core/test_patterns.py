"""A hint may spare a pattern work, but never change what it finds."""

import gc
import re
from re import _parser

import pytest

import rl_reward_pipeline.model.engine  # noqa: F401 (it makes the hinted patterns)
from rl_reward_pipeline.core.patterns import Hinted

HINTED = sorted(
    (one for one in gc.get_objects() if type(one) is Hinted), key=lambda one: one.pattern.pattern
)


def unhinted(parts, hints, endings=frozenset([""])):
    """Of each way to match `parts` that spells out no hint, the last letters that it does spell."""
    for kind, value in parts:
        if kind is _parser.LITERAL:
            longer = (ending + chr(value).lower() for ending in endings)
            endings = {one for one in longer if not one.endswith(tuple(hints))}
        elif kind is _parser.BRANCH:
            endings = {one for branch in value[1] for one in unhinted(branch, hints, endings)}
        elif kind is _parser.SUBPATTERN:
            endings = unhinted(value[-1], hints, endings)
        elif kind is _parser.IN and all(member is _parser.LITERAL for member, _ in value):
            endings = {one for member in value for one in unhinted([member], hints, endings)}
        elif kind is _parser.MAX_REPEAT:
            least, most, repeated = value
            once = unhinted(repeated, hints, endings)
            more = unhinted(repeated, hints) if once and most > 1 else ()
            endings = {*(() if least else endings), *once, *more}
        elif kind not in (_parser.AT, _parser.ASSERT, _parser.ASSERT_NOT) and endings:
            endings = {""}
    return endings


@pytest.mark.parametrize("hinted", HINTED, ids=lambda one: one.hints[0])
def test_every_match_holds_a_hint(hinted):
    assert not unhinted(_parser.parse(hinted.pattern.pattern, hinted.pattern.flags), hinted.hints)


@pytest.mark.parametrize("pattern", ["ab|c", "a?b", "a.b", "(?:ab)*", "a[bc]", r"a\s*b"])
def test_that_proof_finds_a_match_without_one(pattern):
    assert len(HINTED) > 10
    assert unhinted(_parser.parse(pattern), ["ab"])


def test_hints_are_found_in_any_case_and_on_any_line():
    failing = Hinted(r"^FAIL(\w*)", re.MULTILINE, hints="fail")
    text = "no failure\nok\nFAILED here\nFAILS"
    assert failing.search(text)[0] == failing.search_lines(text)[0] == "FAILED"
    assert failing.findall(text) == ["ED", "S"]
    assert failing.search_lines("no failure") is failing.search("ok") is None
