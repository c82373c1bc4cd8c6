"""The `steps` mode: each step's contribution to the outcome, a few steps to a call."""

from collections.abc import Iterator, Sequence

from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.llm.excerpts import (
    Entry,
    excerpt,
    message_entry,
    shortened,
    size,
    step_entry,
)
from rl_reward_pipeline.scorers.judge.questions import Case, Grade, Rubric
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings

_STEPS_BEFORE, _STEPS_AFTER = 20, 5  # a call's cost must not grow with the run's length
_LEAST_BYTES_PER_STEP = 1000

RUBRIC = Rubric(
    instructions=(
        "You grade the steps of an AI agent's attempt at a task. Score how much each step "
        "contributed to getting the task done: 1 for a step that was right and needed, 0.5 for "
        "one that neither helped nor harmed, 0 for one that was wrong or caused the failure. "
        "A failed attempt can have good steps, and a successful one bad steps. Where a step's "
        "result was not recorded, judge it from the task, the outcome and the error."
    ),
    example_log={
        "task": [{"role": "user", "text": "Count the lines of notes.txt."}],
        "steps": [
            {"id": "a", "action": "wc -l note.txt", "result": "No such file"},
            {"id": "b", "action": "wc -l notes.txt", "result": "12"},
        ],
        "ending": [{"outcome": "success"}],
    },
    example_grades={
        "a": Grade(0.1, "wc -l note.txt failed: No such file"),
        "b": Grade(0.9, "wc -l notes.txt gave the count"),
    },
)


def step_cases(task: Task, settings: JudgeSettings, room: int) -> Iterator[Case]:
    for run in task:
        yield from _cases_of(run, settings, room)


def _cases_of(run: Trajectory, settings: JudgeSettings, room: int) -> Iterator[Case]:
    """An id is the step's index counted from 1."""
    steps: list[Entry] = [
        {"id": str(index + 1), **step_entry(step)}
        for index, step in enumerate(run.steps)
        if step.status != "not_reached"
    ]
    ending = shortened([_ending(run)], room // 10)
    context = [message_entry(message) for message in run.context]
    task = excerpt(context, max(room * 2 // 5, room * 4 // 5 - size(steps)))
    room -= size(task.entries) + size(ending.entries)
    share = room if len(steps) == 1 else room * 2 // 3
    for start, end in _spans(steps, settings.steps_per_call, share):
        graded = shortened(steps[start:end], share)
        spare = room - size(graded.entries)
        later = excerpt(steps[end : end + _STEPS_AFTER], spare // 2)
        earlier = excerpt(steps[max(0, start - _STEPS_BEFORE) : start], spare - size(later.entries))
        parts = {
            "task": task,
            "earlier_steps": earlier,
            "steps": graded,
            "later_steps": later,
            "ending": ending,
        }
        log = {name: part.entries for name, part in parts.items() if part.entries}
        places = {step["id"]: [(run.id, int(step["id"]) - 1)] for step in steps[start:end]}
        shown = min(len(steps), end + _STEPS_AFTER) - max(0, start - _STEPS_BEFORE)
        yield Case(
            run.task_id,
            RUBRIC.question(log, list(places), settings.guidance),
            places,
            basis="" if shown == len(steps) else f"it saw {shown} of the {len(steps):,} steps",
            left_out=sum(part.left_out for part in parts.values()),
        )


def _ending(run: Trajectory) -> Entry:
    outcome = {True: "success", False: "failure", None: "not known"}[run.succeeded]
    return {"outcome": outcome} | ({"error": run.error} if run.error else {})


def _spans(steps: Sequence[Entry], most_steps: int, room: int) -> Iterator[tuple[int, int]]:
    """Fewer steps to a call where they are long, so that what is graded is seldom shortened."""
    start = used = 0
    for index, step in enumerate(steps):
        needed = min(size(step) + 10, max(room // 2, _LEAST_BYTES_PER_STEP))
        if index > start and (index - start == most_steps or used + needed > room):
            yield start, index
            start, used = index, 0
        used += needed
    if steps:
        yield start, len(steps)
