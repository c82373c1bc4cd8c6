"""What each agent did in each run, and the credit that it was given."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import SUCCEEDED
from rl_reward_pipeline.model.agent_credit import AgentShare, Part, Teamwork
from rl_reward_pipeline.store.database import Store, insert_all
from rl_reward_pipeline.store.schema import agent_credits, scored_runs, trajectories

_decode_parts = msgspec.json.Decoder(tuple[Part, ...]).decode


def load_teamwork(store: Store) -> list[Teamwork]:
    """Every scored run, in order of last change."""
    query = (
        sa.select(
            *trajectories.c["id", "task_id", "family_id", "scripted", "agent_at_fault"],
            *scored_runs.c["final_outcome", "label", "parts"],
        )
        .join_from(trajectories, scored_runs, scored_runs.c.trajectory_id == trajectories.c.id)
        .order_by(trajectories.c.sequence)
    )
    with store.read() as connection:
        return [
            Teamwork(
                run_id,
                task_id,
                family_id,
                scripted,
                outcome,
                SUCCEEDED.get(label),
                at_fault,
                _decode_parts(parts),
            )
            for run_id, task_id, family_id, scripted, at_fault, outcome, label, parts in (
                connection.execute(query)
            )
        ]


def replace_agent_credits(store: Store, credited: Sequence[AgentShare]) -> None:
    rows = [{"unit": one.unit, "agent": one.agent, "credit": one.credit} for one in credited]
    with store.write() as connection:
        connection.execute(agent_credits.delete())
        insert_all(connection, agent_credits, rows)
