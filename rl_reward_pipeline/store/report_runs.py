"""What the report and the viewer read of single runs, and the search of their text."""

import re
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.store.database import Store, select_in
from rl_reward_pipeline.store.diagnoses import as_overridden
from rl_reward_pipeline.store.encoded_runs import decode_text, decode_trajectory
from rl_reward_pipeline.store.packing import unpacked
from rl_reward_pipeline.store.schema import (
    bodies,
    scored_runs,
    step_rows,
    trajectories,
)

# A body is JSON, and arguments are JSON within it, so other characters may be spelled as escapes.
# Nor do bytes know the case of letters beyond ASCII.
# And `name: value` is how the page shows a field of JSON.
_SPELLED_OTHERWISE = re.compile(r"(?:[^a-zA-Z0-9 .,;=()@#*+-] *)+")


def failed_weak_steps(
    connection: sa.Connection, run_ids: Iterable[str]
) -> Iterator[tuple[str, Step]]:
    """Each run's breaking step if that ended in an error; with none, its lowest-scored that did."""
    scored, steps = scored_runs.c, step_rows.c
    is_weakest = scored.breaking_step.is_(None) | (
        steps.step_index == as_overridden("breaking_step")
    )
    weakest = (
        sa.select(*steps["trajectory_id", "step_index"])
        .join_from(scored_runs, step_rows, steps.trajectory_id == scored.trajectory_id)
        .where(is_weakest, steps.status == "failed")
        .order_by(steps.reward.desc().nulls_first(), steps.step_index.desc())  # the last is kept
    )
    found = dict(select_in(connection, weakest, scored.trajectory_id, run_ids))
    for run_id, body in select_in(connection, sa.select(bodies), bodies.c.trajectory_id, found):
        yield run_id, decode_trajectory(body).steps[found[run_id]]


def runs_that_may_hold(
    store: Store, run_ids: Iterable[str], phrases: Sequence[str]
) -> Iterator[Trajectory]:
    """Every one of the runs whose text has all the phrases, in any case, and perhaps some more."""
    pieces = _pieces(phrases)
    with store.read() as connection:
        for _, body in select_in(connection, sa.select(bodies), bodies.c.trajectory_id, run_ids):
            text = unpacked(body)
            if all(map(text.lower().__contains__, pieces)):
                yield decode_text(text)


def _pieces(phrases: Sequence[str]) -> list[bytes]:
    """The parts of the phrases that a body spells as they are, the longest first."""
    pieces = {piece for phrase in phrases for piece in _SPELLED_OTHERWISE.split(phrase)}
    return sorted((piece.lower().encode() for piece in pieces), key=len, reverse=True)


def other_attempts(store: Store, run: Trajectory, limit: int) -> list[str]:
    """At the run's task, those that ended otherwise first."""
    runs = trajectories.c
    query = (
        sa.select(runs.id)
        .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == runs.id)
        .where(runs.task_id == run.task_id, runs.id != run.id)
        .order_by(scored_runs.c.label == run.label, runs.id)
        .limit(limit)
    )
    with store.read() as connection:
        return list(connection.scalars(query))


def first_guesses(store: Store, run_ids: Iterable[str]) -> dict[str, int]:
    """Of those of the runs that failed, the step that is shown as the likeliest cause."""
    scored = scored_runs.c
    query = sa.select(scored.trajectory_id, as_overridden("breaking_step"))
    query = query.where(scored.breaking_step.is_not(None))
    with store.read() as connection:
        return dict(select_in(connection, query, scored.trajectory_id, run_ids))
