"""The `queue_rewards` asset."""

from collections.abc import Iterator, Sequence

import dagster as dg

from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.results import note_result, results_key
from rl_reward_pipeline.pipeline.write_back import write_back
from rl_reward_pipeline.training.write_back import WriteBack

_WRITABLE = dg.AssetCheckSpec(
    "queue_takes_rewards",
    asset="queue_rewards",
    description="Whether each queue can be reached and, with write-back on, takes the rewards.",
)


@dg.asset(
    deps=["step_scores", "diagnoses"],
    group_name="results",
    kinds={"python", "sql"},
    check_specs=[_WRITABLE],
)
def queue_rewards(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """The reward, status and retry advice of each queue task's steps, in the queue's own database.

    Nothing is written unless `[write_back]` turns it on.
    """
    key = results_key(project)
    results = write_back(project)
    if not any(result.error for result in results):
        note_result(project, "queue_rewards", key)
    for result in results:
        if not (result.error or result.needed_sql):
            project.progress.say(result.describe())
    queues = table({"queue": result.queue, "result": result.describe()} for result in results)
    yield dg.MaterializeResult(
        metadata={"queues": queues}, check_results=[_check(project, results)]
    )


def _check(project: Project, results: Sequence[WriteBack]) -> dg.AssetCheckResult:
    """A check and no exception, so that a queue that is down does not hold back the reports."""
    queues = project.config.queue_sources
    if results:
        passed = not any(result.error or result.needed_sql for result in results)
        description = " ".join(result.describe() for result in results)
    else:
        outages = last_ingest(project).unreachable
        down = [line for line in outages if any(queue.name in line for queue in queues)]
        idle = "Write-back is off" if queues else "No queue is configured"
        passed, description = not down, " ".join([*down, f"{idle}, so nothing was written."])
    failed = any(result.error for result in results)
    return dg.AssetCheckResult(
        passed=passed,
        severity=dg.AssetCheckSeverity.ERROR if failed else dg.AssetCheckSeverity.WARN,
        description=description,
    )
