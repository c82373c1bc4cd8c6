"""What is said about a failed run, and the kinds of failure."""

from dataclasses import dataclass
from typing import NamedTuple

BY_SIGNALS = "signals"


class FailureKind(NamedTuple):
    title: str
    mend: str  # where a person should start
    harness: bool = False  # the fault is not the agent's


FAILURE_KINDS = {
    "misread_request": FailureKind(
        "Misread the request", "Have the agent check its result against each thing that was asked."
    ),
    "invented_fact": FailureKind(
        "Assumed or invented a fact", "Require a source for each value, and allow 'not found'."
    ),
    "wrong_solution": FailureKind(
        "Chose a wrong solution", "Have the agent test cases beyond the examples that it was given."
    ),
    "misread_result": FailureKind(
        "Misread a result", "Make results shorter, or have the agent quote what it relies on."
    ),
    "wrong_change": FailureKind(
        "Broke a rule or changed the wrong thing",
        "Check each change against the rules and the request before it is made.",
    ),
    "tool_misuse": FailureKind(
        "Used a tool wrongly", "Improve the tool's description, examples and error messages."
    ),
    "failed_step": FailureKind(
        "A step failed", "Mend what the error names, or teach the agent a way around it."
    ),
    "loop": FailureKind("Stuck in a loop", "Stop a repeated step, and ask for another plan."),
    "gave_up": FailureKind(
        "Gave up or stopped early", "Say when stopping is right, and what to try before it."
    ),
    "false_success": FailureKind(
        "Claimed a success that was not", "Require a passing check before the agent may finish."
    ),
    "wrong_result": FailureKind(
        "Delivered a wrong result", "Give the agent a way to check its result before handing it in."
    ),
    "cut_off": FailureKind(
        "Cut off by a limit", "Raise the limit, or have the agent save a result early."
    ),
    "environment": FailureKind(
        "The environment or harness failed", "Mend the service or harness, then run again.", True
    ),
    "other": FailureKind("No known kind", "Read the run, starting at the candidate steps."),
}
"""By name. The signals tell only some apart; a language model may name any."""


@dataclass(frozen=True, slots=True)
class Candidate:
    step: int
    chance: float


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """Why one run failed."""

    trajectory_id: str
    task_id: str
    step: int | None  # the likeliest `step_index`; None if no step ran
    confidence: float  # the chance that it is the cause
    candidates: tuple[Candidate, ...]  # up to three, the likeliest first
    sure: bool  # False: say that the cause is unclear
    kind: str  # a key of `FAILURE_KINDS`
    cause: str
    evidence: str  # text from the masked run; empty if it holds none
    fix: str | None = None
    by: str = BY_SIGNALS  # or the name of the model or scorer that placed the blame
    agent: str | None = None  # who took the step
    target: str | None = None  # the step's file or tool
    mistake: str | None = None  # a model's few words for the habit behind it
    note: str | None = None  # what a model was not shown, or why its answer was not used
