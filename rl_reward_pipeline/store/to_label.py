"""The stored runs that a person should label next, found without loading every diagnosis."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.evaluation.to_label import RunToLabel, least_labelled
from rl_reward_pipeline.store.database import Store, in_code_order, select_in
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.schema import model_diagnoses, scored_runs, trajectories

_RUN = scored_runs.c.trajectory_id
# A join is twice as quick as `as_overridden`, and these are read of every failed run.
_KIND, _CHANCE = (
    sa.func.coalesce(model_diagnoses.c[name], scored_runs.c[name]) for name in ("kind", "blame")
)
_FAILED = (
    sa.select(_RUN)
    .outerjoin_from(scored_runs, model_diagnoses, model_diagnoses.c.trajectory_id == _RUN)
    .where(scored_runs.c.kind.is_not(None))
)
_AT_A_TIME = 200


def stored_worth_labelling(store: Store, labels: Labels) -> list[RunToLabel]:
    """What `worth_labelling` makes of all the stored diagnoses."""
    with store.read() as connection:
        counted = _FAILED.with_only_columns(_KIND, sa.func.count()).group_by(_KIND)
        if not (of_kind := dict(connection.execute(counted).all())):
            return []
        with_cause = (row[0] for row in select_in(connection, _FAILED, _RUN, labels.causes))
        labelled = Counter(task for _, task in _with_tasks(connection, list(with_cause)))
        priority = (1 - _CHANCE) * sa.case(of_kind, value=_KIND)
        unsure = _FAILED.where(_CHANCE < 1).order_by(
            priority.desc(), in_code_order(connection, _RUN)
        )
        with connection.scalars(unsure.execution_options(yield_per=_AT_A_TIME)) as run_ids:
            runs = (run for part in run_ids.partitions() for run in _with_tasks(connection, part))
            chosen = least_labelled((run for run in runs if run[0] not in labels.causes), labelled)
        query = sa.select(_RUN, as_overridden("diagnosis"))
        found = dict(select_in(connection, query, _RUN, chosen))
    return [RunToLabel.of(decode_diagnosis(found[run]), of_kind, labelled) for run in chosen]


def _with_tasks(connection: sa.Connection, run_ids: Sequence[str]) -> list[tuple[str, str]]:
    query = sa.select(*trajectories.c["id", "task_id"])
    tasks = dict(select_in(connection, query, trajectories.c.id, run_ids))
    return [(run_id, tasks[run_id]) for run_id in run_ids]
