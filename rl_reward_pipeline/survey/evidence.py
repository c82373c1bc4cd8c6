"""Applying the rules to an index, and deciding the matrix's first five rows from the hits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from rl_reward_pipeline.survey.findings import COUNTED_ROLES, Cell, Evidence
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Rule, Rulebook, pattern
from rl_reward_pipeline.survey.settings import Feature
from rl_reward_pipeline.survey.symbols import Unit

_CITED = 4


@dataclass(frozen=True)
class Hit:
    rule: Rule
    unit: Unit
    evidence: Evidence


def find_hits(index: CodeIndex, rulebook: Rulebook) -> dict[str, list[Hit]]:
    """The hits of each rule that has any, the repository's own code first."""
    hits: dict[str, list[Hit]] = {}
    for name, rule in rulebook.rules.items():
        applies = hits.keys() >= set(rule.needs) and hits.keys().isdisjoint(rule.without)
        if applies and (found := _hits_of(rule, index)):
            hits[name] = own_code_first(found)
    return hits


def _hits_of(rule: Rule, index: CodeIndex) -> list[Hit]:
    hits, seen = [], set()

    @cache
    def file_fits(path: str) -> bool:
        return all(pattern(text).is_in(index.modules[path]) for text in rule.in_file)

    for text in rule.match:
        for unit, place in index.search(pattern(text)):
            if unit in seen:
                continue
            seen.add(unit)
            holds = _holds(rule, unit) and file_fits(unit.file)
            if holds and (evidence := index.cite(unit, rule.says, place)):
                hits.append(Hit(rule, unit, evidence))
    return hits


def _holds(rule: Rule, unit: Unit) -> bool:
    return all(pattern(text).is_in(unit) for text in rule.also) and not any(
        pattern(text).is_in(unit) for text in rule.unless
    )


def own_code_first(hits: Iterable[Hit]) -> list[Hit]:
    def rank(hit: Hit) -> tuple[bool, int, bool, bool]:
        is_notebook = hit.unit.file.endswith(".ipynb")  # which shows a method, and is not its home
        is_trial = "/experimental/" in f"/{hit.unit.file}"
        return is_notebook, COUNTED_ROLES.index(hit.evidence.role), not hit.unit.computes, is_trial

    return sorted(hits, key=rank)


def decide(feature: Feature, hits: dict[str, list[Hit]], rulebook: Rulebook) -> Cell:
    """The strongest verdict that any hit supports, citing one place for each rule behind it."""
    has_own_trainer = any(hit.evidence.role == "own" for hit in hits.get("trainer", ()))

    def verdict_of(hit: Hit) -> str:
        # Beside a trainer of the repository's own, what only its framework has may well be stock.
        is_extra = rulebook.layout.is_framework_extra(hit.unit.file)
        may_be_stock = hit.evidence.role == "vendored" and (has_own_trainer or is_extra)
        return "partial" if may_be_stock and not hit.rule.stock_counts else hit.rule.verdict

    for verdict in ("yes", "partial"):
        by_rule = [
            [hit for hit in found if hit.rule.feature == feature and verdict_of(hit) == verdict]
            for found in hits.values()
        ]
        firsts = own_code_first(found[0] for found in by_rule if found)
        live = [hit for hit in firsts if hit.evidence.role != "retired"]
        # The method's own code comes first, even if that is retired.
        in_passing = all(map(_is_in_passing, live))
        live += [hit for hit in firsts if hit not in live and (hit.rule.technique or in_passing)]
        live.sort(key=_is_in_passing)
        if live:
            cited = {(hit.unit.file, hit.unit.name): hit.evidence for hit in reversed(live)}
            evidence = [hit.evidence for hit in live if hit.evidence in cited.values()]
            return Cell(verdict, _reason(evidence[0]), tuple(evidence[:_CITED]))
    return Cell("no", f"Looked for {rulebook.looked_for[feature]}")


def _is_in_passing(hit: Hit) -> bool:
    """A script's body or a notebook only calls the method, or shows it."""
    return not hit.unit.name or hit.unit.file.endswith(".ipynb")


def _reason(evidence: Evidence) -> str:
    where = {
        "retired": ", in retired code",
        "example": ", in an example",
        "vendored": ", in vendored code",
    }
    return f"{evidence.says[:1].upper()}{evidence.says[1:]}{where.get(evidence.role, '')}."
