"""Ranking the functions and classes that could be adapted, for a technique or for a target."""

from collections.abc import Iterable, Sequence

from rl_reward_pipeline.survey.evidence import Hit
from rl_reward_pipeline.survey.findings import AdaptableCode
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.settings import Target
from rl_reward_pipeline.survey.symbols import Unit, words

_KEPT = 3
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
    target: Target, hits: Sequence[Hit], index: CodeIndex
) -> tuple[AdaptableCode, ...]:
    """Hits for the target's first feature, and for its others where the name has a keyword."""
    scored = []
    for hit in hits:
        if hit.rule.feature in target.features:
            name = f" {words(hit.unit.name).replace('.', ' ')} "
            keywords = sum(f" {words(keyword)}" in name for keyword in target.keywords)
            is_first = hit.rule.feature == target.features[0]
            if is_first or keywords:
                scored.append((hit, _strength(hit) + 2 * is_first + 0.5 * min(keywords, 2)))
    return _ranked(scored, index)


def _strength(hit: Hit) -> float:
    return (2 if hit.rule.verdict == "yes" else 1) + (hit.rule.technique is not None)


def _ranked(scored: Iterable[tuple[Hit, float]], index: CodeIndex) -> tuple[AdaptableCode, ...]:
    """Short code of the repository's own comes first; a script's body is nothing to lift out."""
    best: dict[Unit, AdaptableCode] = {}
    for hit, points in scored:
        unit = hit.unit
        if unit.name and (evidence := index.cite(unit, hit.rule.says)):
            score = points + _ROLE_POINTS.get(evidence.role, 0) - min(unit.lines / 500, 1)
            score -= 0.5 * (unit.lines < 6) + 0.5 * (not unit.computes)
            if unit not in best or score > best[unit].score:
                best[unit] = AdaptableCode(evidence, unit.lines, round(score, 2))
    kept: list[Unit] = []
    for unit in sorted(best, key=lambda unit: -best[unit].score):
        if len(kept) < _KEPT and not any(_overlap(unit, other) for other in kept):
            kept.append(unit)
    return tuple(best[unit] for unit in kept)


def _overlap(one: Unit, other: Unit) -> bool:
    return one.file == other.file and one.line <= other.end_line and other.line <= one.end_line
