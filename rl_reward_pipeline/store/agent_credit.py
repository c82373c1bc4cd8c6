"""What each agent did in each run, and the credit that it was given."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import groupby, islice
from typing import Any

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import SUCCEEDED
from rl_reward_pipeline.model.agent_credit import AgentSums, Part, Teamwork, agent_shares
from rl_reward_pipeline.model.settings import AgentCreditSettings
from rl_reward_pipeline.store.database import Store, insert_tuples
from rl_reward_pipeline.store.days import unit_of
from rl_reward_pipeline.store.schema import agent_credits, scored_runs, trajectories
from rl_reward_pipeline.store.sums import Measure, keep_sums, on_days, overall, streamed

_Agents = dict[str, AgentSums]
_Unit = list[tuple[date, Teamwork]]  # a logged run, or a queue family's runs, oldest first

_ROWS_AT_A_TIME = 5000
_decode_parts = msgspec.json.Decoder(tuple[Part, ...]).decode
_RUNS = sa.select(
    *trajectories.c["day", "id", "task_id", "family_id", "scripted", "agent_at_fault"],
    *scored_runs.c["final_outcome", "label", "parts"],
).join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)


def agent_sums(connection: sa.Connection, blend: AgentCreditSettings) -> _Agents:
    return overall(connection, _measure(blend, with_rows=False))


def keep_agent_credits(store: Store, blend: AgentCreditSettings) -> None:
    """The rows of `agent_credits` are replaced with the sums, for the units of the same days."""
    keep_sums(store, _measure(blend, with_rows=True))


def _measure(blend: AgentCreditSettings, *, with_rows: bool) -> Measure[_Agents]:
    add_up = partial(_add_up, blend=blend, with_rows=with_rows)
    return Measure("agents", _Agents, add_up, blend.fingerprint())


def _add_up(
    connection: sa.Connection,
    days: Mapping[date, _Agents],
    blend: AgentCreditSettings,
    with_rows: bool,
) -> None:
    if with_rows:
        connection.execute(agent_credits.delete().where(agent_credits.c.unit.in_(_names(days))))
    credited = _credited(connection, days, blend)
    while rows := list(islice(credited, _ROWS_AT_A_TIME)):
        if with_rows:
            insert_tuples(connection, agent_credits, rows)


def _credited(
    connection: sa.Connection, days: Mapping[date, _Agents], blend: AgentCreditSettings
) -> Iterator[tuple[str, str, float]]:
    """The table's rows. It adds to the sums as it goes.

    A family's credit counts on the day of its oldest run.
    """
    for unit in _units(connection, days):
        for day, run in unit:
            for part in run.parts if day in days else ():
                _own(days[day], part.agent).add(run, part)
        day = unit[0][0]
        for share in agent_shares([run for _, run in unit], blend):
            if day in days:
                _own(days[day], share.agent).credit += share.credit
            yield share.unit, share.agent, share.credit


def _own(agents: _Agents, agent: str) -> AgentSums:
    return agents.get(agent) or agents.setdefault(agent, AgentSums())


def _units(connection: sa.Connection, days: Collection[date]) -> Iterator[_Unit]:
    """Those with a run on these days, and their namesakes: a log's run may have a family's id."""
    runs = trajectories.c
    logged = _RUNS.where(runs.id.in_(_names(days)), ~runs.scripted)
    for row in streamed(connection, logged.order_by(runs.day, runs.sequence)):
        yield [_dated_teamwork(*row)]
    queued = _RUNS.where(runs.scripted, runs.family_id.in_(_names(days)))
    rows = streamed(connection, queued.order_by(runs.family_id, runs.sequence))
    for _, family in groupby(rows, key=lambda row: row.family_id):
        yield [_dated_teamwork(*row) for row in family]


def _names(days: Collection[date]) -> sa.Select[Any]:
    runs = trajectories.alias()
    return sa.select(unit_of(runs)).where(on_days(days, runs))


def _dated_teamwork(day: date, *row: Any) -> tuple[date, Teamwork]:
    run_id, task_id, family_id, scripted, at_fault, outcome, label, parts = row
    ending = outcome, SUCCEEDED.get(label), at_fault
    return day, Teamwork(run_id, task_id, family_id, scripted, *ending, _decode_parts(parts))
