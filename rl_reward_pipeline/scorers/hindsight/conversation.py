"""Signals from what agents and users say, and from who says it."""

from collections.abc import Iterator

from rl_reward_pipeline.core.facts.steps import PROGRAM_OUTPUT, StepFacts, clip
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding
from rl_reward_pipeline.scorers.hindsight.words import words

_DIRECTING_SHARE = 0.45
_DIRECTING_TURNS = 3
_RESTATED = 0.8


def conversation(attempt: Attempt) -> Iterator[Finding]:
    steps = attempt.steps
    director = _director(steps)
    dialogue = any(step.reply for step in steps)
    rank = 0
    for at, step in enumerate(steps):
        if step.logged.text and PROGRAM_OUTPUT.match(step.logged.text) and not step.call:
            yield at, "relays", 1.0, ()
            continue
        if (director and _speaker(step) == director) or (at == 0 and _is_briefing(attempt)):
            yield at, "directs", 1.0, ()
        elif not step.idle and not dialogue:
            yield at, "early", 1 / (1 + rank / 2), ()
            rank += 1
        if step.logged.text:
            yield from _wording(at, step)
        if _is_objected_to(steps, at):
            # A report of a change draws the objection, but the change earned it.
            culprit = at - 1 if at and steps[at - 1].changes and not step.call else at
            yield culprit, "objection", 1.0, (step.index,)


def refusals(attempt: Attempt) -> Iterator[Finding]:
    """An agent that works under rules has to say no at times, once it has looked at the facts."""
    run = attempt.run
    if not any(message.role == "system" for message in run.context):
        return
    informed = False
    for at, step in enumerate(attempt.steps):
        informed = informed or (bool(step.result) and not step.failed)
        if informed and step.reply and cues.DECLINING.search(step.action.lower()):
            if run.succeeded is False:
                yield at, "refuses", 1.0, ()
            elif attempt.fresh[at]:
                yield at, "holds_to_rules", 1 - attempt.likeness[at].action.earlier ** 2, ()


def _wording(at: int, step: StepFacts) -> Iterator[Finding]:
    said = step.action.lower()
    if not step.call and cues.GIVING_UP.search(said):
        yield at, "gives_up", 1.0, ()
    if cues.GUESSING.search(said):
        yield at, "guesses", 1.0, ()


def _is_objected_to(steps: list[StepFacts], at: int) -> bool:
    """By the user, or by another agent who speaks next."""
    answer = steps[at].reply
    if not answer and at + 1 < len(steps) and steps[at + 1].logged.agent != steps[at].logged.agent:
        answer = steps[at + 1].logged.text
    return bool(answer and cues.OBJECTION.search(clip(answer).lower()))


def _speaker(step: StepFacts) -> str:
    """The agent's name, without a note such as "(thinking)" after it."""
    return (step.logged.agent or "").partition("(")[0].strip()


def _director(steps: list[StepFacts]) -> str:
    """The agent who opens and takes about every other turn, without acting itself."""
    first = _speaker(steps[0])
    own = [step for step in steps if first and _speaker(step) == first]
    leads = max(_DIRECTING_TURNS, _DIRECTING_SHARE * len(steps)) <= len(own) < len(steps)
    return first if leads and not any(step.call for step in own) else ""


def _is_briefing(attempt: Attempt) -> bool:
    """Whether the first step hands the request on to another agent."""
    first, *rest = attempt.steps[:2]
    if not rest or first.call or _speaker(first) == _speaker(rest[0]):
        return False
    asked = set(words(clip(attempt.run.prompt)))
    return len(asked.intersection(words(first.logged.text))) > _RESTATED * len(asked)
