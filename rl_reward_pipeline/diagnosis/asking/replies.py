"""The check of a model's reply: its step exists, and its evidence is really in the run."""

import re
from typing import Any

import msgspec

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS, Candidate, Diagnosis
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.asking.evidence import find_evidence
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.replies import find_json, quoted

_START = re.compile(r'\{\s*"')
_SURE_FROM = 0.5
_KIND_NAMES = {
    re.sub(r"\W+", "_", spelling.lower()): name
    for name, kind in FAILURE_KINDS.items()
    for spelling in (name, kind.title)
}


class _Reply(msgspec.Struct):
    step: int
    confidence: float
    cause: str
    evidence: str | list[str]
    kind: str | None = None
    fix: str | None = None
    # A reply needs neither of these, so a fault in one costs only itself.
    mistake: Any = None
    runners_up: Any = None


def read_diagnosis(text: str, run: Trajectory, model: str) -> Diagnosis:
    """Raises NoAnswerError, which says why the reply cannot be used."""
    reply = find_json(text, _START, lambda found: msgspec.convert(found, _Reply, strict=False))
    if not _ran(run, reply.step):
        named = quoted(str(reply.step), 20)
        raise NoAnswerError(
            f"the model named a step that the run does not have, or never ran: {named}"
        )
    if not 0 <= reply.confidence <= 1:
        raise NoAnswerError(f"the model's confidence is outside 0 to 1: {reply.confidence:g}")
    if not (cause := quoted(reply.cause, 600)):
        raise NoAnswerError("the model gave no cause")
    quotation = reply.evidence if isinstance(reply.evidence, str) else "\n".join(reply.evidence)
    if (evidence := find_evidence(quotation, run, reply.step)) is None:
        said = quoted(quotation, 80) or "it gave none"
        raise NoAnswerError(f"the model's evidence is not in the run: {said}")
    return Diagnosis(
        trajectory_id=run.id,
        task_id=run.task_id,
        step=reply.step,
        confidence=reply.confidence,
        candidates=_candidates(reply, run),
        sure=reply.confidence >= _SURE_FROM,
        kind=_KIND_NAMES.get(re.sub(r"\W+", "_", (reply.kind or "").strip().lower()), "other"),
        cause=cause,
        evidence=evidence,
        fix=quoted(reply.fix or "", 600) or None,
        by=model,
        agent=run.steps[reply.step].agent or run.agent,
        target=run.steps[reply.step].target,
        mistake=quoted(reply.mistake, 100) or None if isinstance(reply.mistake, str) else None,
    )


def _ran(run: Trajectory, step: int) -> bool:
    return 0 <= step < len(run.steps) and run.steps[step].status != "not_reached"


def _candidates(reply: _Reply, run: Trajectory) -> tuple[Candidate, ...]:
    """The runners-up get no more than the step that was named, nor than it leaves of 1."""
    try:
        named = msgspec.convert(reply.runners_up, list[Candidate], strict=False)
    except msgspec.ValidationError:
        named = []
    chances = {reply.step: reply.confidence}
    for other in sorted((one for one in named if one.chance > 0), key=lambda one: -one.chance):
        chance = round(min(other.chance, reply.confidence, 1 - sum(chances.values())), 6)
        if len(chances) < 3 and chance > 0 and _ran(run, other.step):
            chances.setdefault(other.step, chance)
    return tuple(Candidate(step, chance) for step, chance in chances.items())
