"""How often each agent's steps were flagged for cheating."""

from collections import Counter

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.schema import scored_runs, step_rows


def flag_counts(store: Store) -> Counter[tuple[str | None, str]]:
    """By agent and flag, the number of steps."""
    flagged_runs = sa.select(scored_runs.c.trajectory_id).where(scored_runs.c.flags.is_not(None))
    query = sa.select(*step_rows.c["agent", "flags"]).where(
        step_rows.c.trajectory_id.in_(flagged_runs), step_rows.c.flags.is_not(None)
    )
    with store.read() as connection:
        rows = connection.execute(query)
        return Counter(
            (agent, flag) for agent, flags in rows for flag in msgspec.json.decode(flags)
        )
