"""How a run ended, and what kind of failure that makes it."""

import re
from collections import defaultdict
from typing import NamedTuple

from rl_reward_pipeline.core.facts.failure import error_line
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.patterns import Hinted, name_test
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.outline import Outline
from rl_reward_pipeline.diagnosis.quotes import line_around, quote
from rl_reward_pipeline.scorers import cues

_LOOP = 3  # times
_LOOP_SHARE = 0.3  # of the steps, for a loop that the run did not end in

_LIMIT = re.compile(
    r"(?<!rate.)limit|exceed|time.?out|timed out|budget|exit_(?:cost|context)"
    r"|context.(?:window|len)|max\w{0,4}.(?:\w{1,10}.)?(?:steps|turns|rounds|tokens|iterations)",
    re.IGNORECASE,
)
_LIMIT_REACHED = Hinted(
    r"^\W{0,5}(?:max\w{0,4} (?:number of )?(?:steps|turns|rounds|iterations|time)\b.{0,20}reached"
    r"|reached (?:the )?max\w{0,4} (?:number of )?(?:steps|turns|rounds|iterations))",
    re.IGNORECASE | re.MULTILINE,
    hints="reached",
)
_OUTSIDE_FAULT = re.compile(
    r"rate.?limit|too many requests|service unavailable|bad gateway|internal server error"
    r"|connection (?:refused|reset|timed out|error)|could not connect|network is unreachable"
    r"|name resolution|no space left|overloaded|quota|http\S{0,5} (?:429|50\d)\b"
)
_MISUSE = re.compile(
    r"invalid|usage:|syntax|unknown (?:tool|option|column|command|action)|unrecognized|not defined"
    r"|no such (?:table|column)|command not found|missing .{0,30}argument|unexpected keyword"
)
_hands_over = name_test(r"(?:transfer|escalate|hand)\w{0,10}human")
_CLAIMS_SUCCESS = re.compile(
    r"\b(?:(?:is|are|was) (?:now )?(?:done|completed?|fixed|resolved)|successfully|^done\b"
    r"|(?:I have|I've|has been|have been) (?:now )?(?:sent|added|(?:cre|upd)ated|fixed|invited|paid"
    r"|booked|cancell?ed|completed|saved|scheduled)|all (?:the )?tests pass)",
    re.IGNORECASE,
)
_HEDGES = re.compile(r"\b(?:not|but|however|unable|unfortunately|error|fail\w*)\b|n't", re.I)


class Symptom(NamedTuple):
    kind: str
    sentence: str
    evidence: str


def recorded_failures(outline: Outline) -> list[int]:
    """The steps at which the record itself says that the run failed."""
    run, steps = outline.run, outline.steps
    if run.scripted:
        failed = [at for at, step in enumerate(steps) if step.failed]
        return failed or [at for at, step in enumerate(steps) if step.logged.warnings]
    last = steps[-1]
    stopped = last.index < len(run.steps) - 1 or (run.error and run.error in (last.result or ""))
    return [len(steps) - 1] if last.failed and stopped else []


def kind_of_error(step: StepFacts) -> str:
    line = (error_line(step.result or "") or "").lower()
    if _OUTSIDE_FAULT.search(line):
        return "environment"
    return "tool_misuse" if _MISUSE.search(line) else "failed_step"


def stated_ending(run: Trajectory) -> Symptom | None:
    """What the harness says of a run that it stopped, or that was not the agent's fault."""
    error = (run.error or "").strip()
    told = f": “{shorten(error, 160)}”" if error else ""
    if not run.agent_at_fault or _OUTSIDE_FAULT.search(error.lower()):
        return Symptom("environment", f"The run failed outside the agent{told}.", error[:200])
    if _LIMIT.search(error):
        return Symptom("cut_off", f"The run was stopped{told}.", error[:200])
    return None


def symptom_of(outline: Outline) -> Symptom | None:
    """A failure of the run as a whole. A loop comes before the limit that it ran into."""
    ending = stated_ending(outline.run)
    if ending and ending.kind == "environment":
        return ending
    steps = outline.steps
    return (
        _loop(steps)
        or ending
        or _limit_reached(steps[-1])
        or _gave_up(outline)
        or _false_success(steps)
    )


def last_error(outline: Outline) -> Symptom | None:
    """A run that made nothing, and whose last step failed, delivered no result at all."""
    last = outline.steps[-1]
    if outline.drafts or not last.failed:
        return None
    said = quote(last, error_line(last.result or "") or "")
    return Symptom(kind_of_error(last), f"The run ended on an error at step {last.index}.", said)


def _loop(steps: list[StepFacts]) -> Symptom | None:
    tries = defaultdict(list)
    for step in steps:
        if step.call or len(step.key) > 60:
            tries[step.key, step.result].append(step)
    same = max(tries.values(), key=len, default=[])
    if len(same) < _LOOP:
        return None
    if same[-1].index < steps[-1].index - 1 and len(same) < _LOOP_SHARE * len(steps):
        return None
    first = same[0]
    did = "made the same call" if first.call else "said the same"
    got = " and got the same back" if first.result is not None else ""
    sentence = f"{len(same)} steps from {first.index} to {same[-1].index} {did}{got}."
    return Symptom("loop", sentence, quote(first))


def _limit_reached(last: StepFacts) -> Symptom | None:
    text = last.logged.text
    if found := _LIMIT_REACHED.search(text):
        said = line_around(text, *found.span())
        return Symptom("cut_off", f"The run reached a limit at step {last.index}.", said)
    return None


def _gave_up(outline: Outline) -> Symptom | None:
    if outline.changes or outline.drafts:
        return None
    for step in outline.steps[-2:]:
        if step.call and _hands_over(step.call.tool):
            sentence = f"Step {step.index} handed the task to a person, with nothing changed."
            return Symptom("gave_up", sentence, quote(step))
    last = outline.steps[outline.answer.at if outline.answer else -1]
    text = last.logged.text
    if not last.call and (found := cues.GIVING_UP.search(text.lower())):
        written = re.search(re.escape(found[0]), text, re.IGNORECASE) or found
        said = quote(last, written[0])
        return Symptom("gave_up", f"Step {last.index} closed by saying “{written[0]}”.", said)
    if len(outline.steps) == 1 and not last.call and text.rstrip().endswith("?"):
        return Symptom("gave_up", "The run only asked a question.", quote(last, text[-80:].strip()))
    return None


def claimed_success(step: StepFacts) -> str | None:
    """The words with which a message reports success, if it does so without reservation."""
    text = step.logged.text
    found = None if step.call else _CLAIMS_SUCCESS.search(text)
    return line_around(text, *found.span()) if found and not _HEDGES.search(text) else None


def _false_success(steps: list[StepFacts]) -> Symptom | None:
    if len(steps) > 1 and steps[-2].failed and (claim := claimed_success(steps[-1])):
        sentence = f"Step {steps[-1].index} reported success, though step {steps[-2].index} failed."
        return Symptom("false_success", sentence, claim)
    return None
