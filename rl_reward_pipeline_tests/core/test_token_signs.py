"""The signs that decide whether Kingfisher's rules are loaded leave out none of those rules."""

import random
import re
import string
from re import _compiler, _parser

from kingfisher_sdk import Rules

from rl_reward_pipeline.core.credentials import providers

IN_WORDS = string.ascii_letters + string.digits + "_.-"
AS_PYTHON = {"(?i)": "", r"\z": r"\Z", "[:alnum:]": "a-zA-Z0-9"}


def word_for(pattern, rng):
    """A random word that a parsed pattern matches, or None if it needs other characters."""
    parts = [part_for(node, rng) for node in pattern]
    return None if None in parts else "".join(parts)


def part_for(node, rng):
    kind, value = str(node[0]), node[1]
    if kind == "AT":
        return ""
    if kind == "SUBPATTERN":
        return word_for(value[3], rng)
    if kind == "BRANCH":
        words = [word for branch in value[1] if (word := word_for(branch, rng)) is not None]
        return rng.choice(words) if words else None
    if kind.endswith("REPEAT"):
        once = word_for(value[2], rng)
        return "" if not value[0] else once and once * value[0]
    if kind == "LITERAL":
        return chr(value) if chr(value) in IN_WORDS else None
    letters = _compiler.compile(_parser.SubPattern(_parser.State(), [node])).findall(IN_WORDS)
    return rng.choice(letters) if letters else None


def test_every_rule_that_a_word_can_match_has_a_sign():
    rules, rng, words = Rules(), random.Random(0), {}
    for rule in (one["id"] for one in rules.metadata() if one["visible"]):
        pattern = rules.detail(rule)["detection_regex"]
        for written, meant in AS_PYTHON.items():
            pattern = pattern.replace(written, meant)
        parsed = _parser.parse(pattern)
        if word_for(parsed, rng):
            words |= {word_for(parsed, rng): rule for _ in range(12)}
    assert len(set(words.values())) > 200
    assert {rule for word, rule in words.items() if not providers._has_sign(word)} == set()


def test_every_prefix_has_a_sign():
    prefixes = {*providers._PREFIXES, *providers._rules()[1]}
    starts = [prefix for prefix in prefixes if re.match(r"\w", prefix)]
    assert len(starts) > 150
    assert [start for start in starts if not providers._has_sign(start + "x" * 12)] == []
