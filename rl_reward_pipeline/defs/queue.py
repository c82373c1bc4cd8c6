"""The `queue_rewards` asset."""

from collections.abc import Iterator
from dataclasses import asdict

import dagster as dg

from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.write_back import write_back

_WRITABLE = dg.AssetCheckSpec(
    "queue_takes_rewards",
    asset="queue_rewards",
    description="The queue's database is up, and its table has the reward columns.",
)


@dg.asset(
    deps=["step_scores"], group_name="results", kinds={"python", "sql"}, check_specs=[_WRITABLE]
)
def queue_rewards(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """The reward, status and retry advice of each queue task's steps, in the queue's own database.

    Nothing is written unless `[write_back]` turns it on.
    """
    results = write_back(project)
    # A check and no exception, so that a queue that is down does not hold back the reports.
    problems = [result.describe() for result in results if result.error or result.needed_sql]
    for result in results:
        if not (result.error or result.needed_sql):
            project.progress.say(result.describe())
    failed = any(result.error for result in results)
    check = dg.AssetCheckResult(
        passed=not problems,
        severity=dg.AssetCheckSeverity.ERROR if failed else dg.AssetCheckSeverity.WARN,
        description=" ".join(problems) or None,
    )
    yield dg.MaterializeResult(
        metadata={"queues": table(map(asdict, results))}, check_results=[check]
    )
