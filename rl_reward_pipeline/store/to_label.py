"""The stored runs that a person should label next, found without loading every diagnosis."""

from collections import Counter

import sqlalchemy as sa

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.evaluation.to_label import RunToLabel, least_labelled
from rl_reward_pipeline.store.database import Store, in_code_order, select_in
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.schema import scored_runs, trajectories

_RUN = scored_runs.c.trajectory_id
_TASK = sa.select(trajectories.c.task_id).where(trajectories.c.id == _RUN).scalar_subquery()
_FAILED = scored_runs.c.diagnosis.is_not(None)
_AT_A_TIME = 500


def stored_worth_labelling(store: Store, labels: Labels) -> list[RunToLabel]:
    """What `worth_labelling` makes of all the stored diagnoses."""
    with store.read() as connection:
        text, kind, chance = map(as_overridden, ("diagnosis", "kind", "blame"))
        kinds = sa.select(kind).where(_FAILED).subquery()
        counted = sa.select(kinds.c.kind, sa.func.count()).group_by(kinds.c.kind)
        of_kind = dict(connection.execute(counted).all())
        if not of_kind:
            return []
        failed = sa.select(_RUN, _TASK).where(_FAILED)
        labelled = Counter(task for _, task in select_in(connection, failed, _RUN, labels.causes))
        priority = (1 - chance) * sa.case(of_kind, value=kind)
        unsure = failed.where(chance < 1).order_by(priority.desc(), in_code_order(connection, _RUN))
        with connection.execute(unsure.execution_options(yield_per=_AT_A_TIME)) as rows:
            chosen = least_labelled((row for row in rows if row[0] not in labels.causes), labelled)
        found = dict(select_in(connection, sa.select(_RUN, text), _RUN, chosen))
    return [RunToLabel.of(decode_diagnosis(found[run]), of_kind, labelled) for run in chosen]
