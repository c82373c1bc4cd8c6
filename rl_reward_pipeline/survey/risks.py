"""What could go wrong when code is taken from a repository, whichever technique it is for."""

from typing import NamedTuple

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.survey.adoption import LICENCE, PERMISSIVE_LICENCES, listed
from rl_reward_pipeline.survey.findings import Surveyed


class Risk(NamedTuple):
    text: str
    mitigation: str


def repository_risks(repository: Surveyed) -> list[Risk]:
    analysis, needs, risks = repository.analysis, repository.dependencies, []
    if analysis is None:
        return []
    if needs and (conflicts := needs.conflicts):
        kind = "likely conflict" if all(each.is_likely for each in conflicts) else "conflict"
        subjects = list(dict.fromkeys(each.subject for each in conflicts))
        over = listed(subjects if len(subjects) <= 3 else [*subjects[:2], "others"], "and")
        text = f"The dependency check found {counted(len(conflicts), kind)} ({over})."
        risks.append(Risk(text, "Write the few functions anew instead of installing it."))
    if analysis.licence not in PERMISSIVE_LICENCES:
        text = f"It comes under {analysis.licence}." if analysis.licence else "It has no licence."
        risks.append(Risk(text, "Check the terms before copying any code."))
    if missing := [sign for sign in analysis.missing_signs if sign != LICENCE]:
        text = f"This checkout has no {listed(missing, 'or')}."
        risks.append(Risk(text, "Test what you take against small worked examples."))
    roles = {code[0].evidence.role for code in analysis.techniques.values()}
    if roles and roles <= {"retired", "example"}:
        text = "Its methods are only in retired code or examples."
        risks.append(Risk(text, "Compare them with the paper or a maintained implementation."))
    if repository.stale:
        risks.append(Risk("Its analysis is stale.", "Survey it again before starting."))
    return risks
