"""Ranking the functions and classes that could be adapted, for a technique or for a target."""

import re
from collections.abc import Iterable, Sequence

from rl_reward_pipeline.survey.evidence import Hit
from rl_reward_pipeline.survey.findings import AdaptableCode
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Rulebook
from rl_reward_pipeline.survey.settings import Target
from rl_reward_pipeline.survey.symbols import Unit, words

_KEPT, _LONG_LINES = 3, 500
_SETS_UP = re.compile(r"^(init|setup) .|\b(config|settings|arguments|args)$")
_ROLE_POINTS = {"own": 1.0, "vendored": 0.75, "retired": 0.25}


def code_by_technique(
    hits: Sequence[Hit], index: CodeIndex
) -> dict[str, tuple[AdaptableCode, ...]]:
    techniques = dict.fromkeys(hit.rule.technique for hit in hits if hit.rule.technique)
    ranked = {
        technique: _ranked(
            ((hit, _strength(hit)) for hit in hits if hit.rule.technique == technique), index
        )
        for technique in techniques
    }
    return {technique: code for technique, code in ranked.items() if code}


def code_for_target(
    target: Target, hits: Sequence[Hit], index: CodeIndex, rulebook: Rulebook
) -> tuple[AdaptableCode, ...]:
    """Code for the target's first feature, and for its others where the name has a keyword."""
    if any(hit.rule.technique and hit.evidence.role != "example" for hit in hits):
        hits = [hit for hit in hits if hit.evidence.role != "example"]  # they only use the method
    scored = []
    for hit in hits:
        technique = rulebook.techniques.get(hit.rule.technique or "")
        served = {hit.rule.feature, technique and technique.feature}.intersection(target.features)
        if served and hit.rule.adaptable and (technique or hit.rule.verdict == "yes"):
            name = f" {words(hit.unit.name).replace('.', ' ')} "
            keywords = sum(f" {words(keyword)}" in name for keyword in target.keywords)
            is_first = target.features[0] in served
            if is_first or keywords:
                scored.append((hit, _strength(hit) + 2 * is_first + 0.5 * min(keywords, 2)))
    return _ranked(scored, index)


def _strength(hit: Hit) -> float:
    return (2 if hit.rule.verdict == "yes" else 1) + (hit.rule.technique is not None)


def _ranked(scored: Iterable[tuple[Hit, float]], index: CodeIndex) -> tuple[AdaptableCode, ...]:
    """Short code of the repository's own comes first; a script's body or set-up is no method."""
    best: dict[Unit, AdaptableCode] = {}
    for hit, points in scored:
        unit = hit.unit
        is_method = unit.name and not _SETS_UP.search(words(unit.symbol))
        if is_method and (evidence := index.cite(unit, hit.rule.says)):
            score = points + _ROLE_POINTS.get(evidence.role, 0) - min(unit.lines / _LONG_LINES, 1)
            score -= 0.5 * (unit.lines < 6) + 0.5 * (not unit.computes)
            if unit not in best or score > best[unit].score:
                best[unit] = AdaptableCode(evidence, unit.lines, round(score, 2))
    kept: list[Unit] = []
    for unit in sorted(best, key=lambda unit: -best[unit].score):
        has_room = len(kept) < _KEPT and (unit.lines <= _LONG_LINES or not kept)
        if has_room and not any(_overlap(unit, other) for other in kept):
            kept.append(unit)
    return tuple(best[unit] for unit in kept)


def _overlap(one: Unit, other: Unit) -> bool:
    """Or copies of one another, going by their names."""
    return one.name == other.name or (
        one.file == other.file and one.line <= other.end_line and other.line <= one.end_line
    )
