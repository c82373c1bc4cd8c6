"""The `rank` mode, after ART's RULER: a task's attempts against each other, outcomes hidden."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.llm.excerpts import Entry, excerpt, message_entry, size, step_entry
from rl_reward_pipeline.scorers.judge.questions import Case, Grade, Rubric
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings

_LEAST_BYTES_PER_ATTEMPT = 1000

RUBRIC = Rubric(
    instructions=(
        "You compare attempts by an AI agent at one task. Each attempt continues from "
        '"shared_start". An attempt that achieves the goal must score well above one that does '
        "not. Among those that achieve it, less wasted work scores higher. Real progress earns "
        "a little. Let the gaps between the scores show how far apart the attempts are."
    ),
    example_log={
        "shared_start": [{"role": "user", "text": "Count the lines of notes.txt."}],
        "attempts": [
            {"id": "a", "steps": [{"action": "cat note.txt", "result": "No such file"}]},
            {"id": "b", "steps": [{"action": "wc -l notes.txt", "result": "12"}]},
        ],
    },
    example_grades={
        "a": Grade(0.1, "cat note.txt failed: No such file"),
        "b": Grade(0.9, "wc -l notes.txt gave the count"),
    },
)


def ranking_cases(task: Task, settings: JudgeSettings, room: int) -> Iterator[Case]:
    """A task with more attempts than one call holds is ranked in groups of even size."""
    runs = [run for run in task if run.steps]
    most = min(settings.attempts_per_call, max(2, room // _LEAST_BYTES_PER_ATTEMPT))
    groups = -(-len(runs) // most)
    for group in range(groups):
        yield _case_of(runs[group::groups], settings, room)


def split_shared_start(logs: Sequence[Sequence[Entry]]) -> tuple[list[Entry], list[list[Entry]]]:
    """What all logs begin with, and each one's rest. Identical logs give one whole copy."""
    if all(log == logs[0] for log in logs):
        return [], [list(log) for log in logs[:1]]
    columns = takewhile(
        lambda column: column.count(column[0]) == len(logs), zip(*logs, strict=False)
    )
    shared = [column[0] for column in columns]
    return shared, [list(log[len(shared) :]) for log in logs]


def _case_of(runs: Sequence[Trajectory], settings: JudgeSettings, room: int) -> Case:
    shared, rests = split_shared_start([_log_of(run) for run in runs])
    start = excerpt(shared, max(room // 3, room - size(rests) - 40 * len(rests)))
    share = (room - size(start.entries)) // len(rests) - 40
    attempts = {str(number): excerpt(rest, share) for number, rest in enumerate(rests, start=1)}
    log = {
        "shared_start": start.entries,
        "attempts": [{"id": key, "steps": part.entries} for key, part in attempts.items()],
    }
    places = [[(run.id, index) for index in range(len(run.steps))] for run in runs]
    if len(rests) == 1:
        places = [[place for own in places for place in own]]
    against = "with no other to compare" if len(rests) == 1 else f"as one of {len(rests)}"
    return Case(
        runs[0].task_id,
        RUBRIC.question(log, list(attempts), settings.guidance),
        dict(zip(attempts, places, strict=True)),
        basis=f"it scored the whole attempt, {against}",
        left_out=start.left_out + sum(part.left_out for part in attempts.values()),
    )


def _log_of(run: Trajectory) -> list[Entry]:
    steps = (step_entry(step) for step in run.steps if step.status != "not_reached")
    return [*map(message_entry, run.context), *steps]
