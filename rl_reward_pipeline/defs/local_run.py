"""Materializing what is stale in this process, with no daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg

from rl_reward_pipeline.defs import jobs
from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.defs.instance import dagster_home
from rl_reward_pipeline.defs.step_scores import range_tags
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import day_ranges, stale_days
from rl_reward_pipeline.plain_text import counted

# The event log still gets everything; the terminal gets our own progress instead.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True, slots=True)
class FailedCheck:
    name: str
    message: str
    is_error: bool  # else a warning


@dataclass(slots=True)
class LocalRun:
    project: Project
    definitions: dg.Definitions
    instance: dg.DagsterInstance
    failed_checks: list[FailedCheck] = field(default_factory=list)

    def execute(
        self, job_name: str, partition_key: str | None = None, tags: dict[str, str] | None = None
    ) -> None:
        job = self.definitions.resolve_job_def(job_name)
        result = job.execute_in_process(
            run_config={**(job.run_config or {}), **_QUIET},
            instance=self.instance,
            resources={"project": self.project},
            partition_key=partition_key,
            tags=tags,
        )
        self.failed_checks += [
            FailedCheck(
                check.check_name,
                check.description or "",
                check.severity == dg.AssetCheckSeverity.ERROR,
            )
            for check in result.get_asset_check_evaluations()
            if not check.passed
        ]

    def ingest(self, *, retrain: bool) -> None:
        self.execute((jobs.retrain_job if retrain else jobs.ingest_job).name)

    def score(self) -> int:
        """Score every stale day. Returns how many runs were stale."""
        waiting = stale_days(self.project)
        if waiting:
            self.project.progress.say(f"Scoring {counted(sum(waiting.values()), 'run')}.")
        for days in day_ranges(list(waiting)):
            self.execute(jobs.scoring_job.name, tags=range_tags(days))
        return sum(waiting.values())

    def survey(self) -> None:
        if any(job.name.startswith("survey") for job in self.definitions.jobs or []):
            from rl_reward_pipeline.defs.survey import survey_runs

            for job_name, partition_key in survey_runs(self.project.config):
                self.execute(job_name, partition_key)

    def report(self) -> None:
        self.execute(jobs.results_job.name)


@contextmanager
def local_run(project: Project) -> Iterator[LocalRun]:
    """A second `rl-reward run` waits for the first, and then finds little left to do."""
    definitions = build_definitions(project.config)
    with (
        project.store.lock("run"),
        dg.DagsterInstance.from_config(str(dagster_home(project.config))) as instance,
    ):
        yield LocalRun(project, definitions, instance)
