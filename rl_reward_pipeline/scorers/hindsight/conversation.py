"""Signals from what agents and users say, and from who says it."""

from collections.abc import Iterator

from rl_reward_pipeline.core.facts.steps import PROGRAM_OUTPUT, StepFacts, clip
from rl_reward_pipeline.scorers import cues
from rl_reward_pipeline.scorers.hindsight.attempts import Attempt
from rl_reward_pipeline.scorers.hindsight.signals import Finding


def conversation(attempt: Attempt) -> Iterator[Finding]:
    steps = attempt.steps
    for at, step in enumerate(steps):
        if step.logged.text and PROGRAM_OUTPUT.match(step.logged.text) and not step.call:
            continue  # it only relays a program's output
        if step.logged.text:
            yield from _wording(at, step)
        if _is_objected_to(steps, at):
            # A report of a change draws the objection, but the change earned it.
            culprit = at - 1 if at and steps[at - 1].changes and not step.call else at
            yield culprit, "objection", 1.0, (step.index,)


def refusals(attempt: Attempt) -> Iterator[Finding]:
    """An agent that works under rules has to say no at times, once it has looked at the facts."""
    run = attempt.run
    if run.succeeded is False or not any(message.role == "system" for message in run.context):
        return
    informed = False
    for at, step in enumerate(attempt.steps):
        informed = informed or (bool(step.result) and not step.failed)
        answered = informed and step.reply and attempt.fresh[at]
        if answered and cues.DECLINING.search(step.action.lower()):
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
