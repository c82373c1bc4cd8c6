"""Materializing what is stale in this process, with no daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg

from rl_reward_pipeline.core.interrupts import raising_interrupts
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs import jobs
from rl_reward_pipeline.defs.connections import keeping_connections
from rl_reward_pipeline.defs.event_log import erase_mentions
from rl_reward_pipeline.defs.faults import opened_instance
from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.defs.history import sources_are_fresh
from rl_reward_pipeline.defs.instance import dagster_environment
from rl_reward_pipeline.defs.lost_runs import COMMAND_TAG, end_lost_runs
from rl_reward_pipeline.defs.step_scores import range_tags
from rl_reward_pipeline.pipeline.forget import forget
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import day_ranges, stale_days
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.summary import FailedCheck
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.store.forget import Selection

_RANGE_DAYS = 366  # a command executes one run at a time, so shorter ranges would gain nothing
# The event log still gets everything; the terminal gets our own progress instead.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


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
        with raising_interrupts():
            result = job.execute_in_process(
                run_config={**(job.run_config or {}), **_QUIET},
                instance=self.instance,
                resources={"project": self.project},
                partition_key=partition_key,
                tags={**(tags or {}), COMMAND_TAG: "true"},
            )
        self.failed_checks += [
            FailedCheck(
                check.check_name,
                check.description or "",
                # Old logs are red in the UI, but scoring them by hand is no failure.
                check.severity == dg.AssetCheckSeverity.ERROR
                and check.check_name != sources_are_fresh.check_key.name,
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
        for days in day_ranges(list(waiting), _RANGE_DAYS):
            self.execute(jobs.scoring_job.name, tags=range_tags(days))
        return sum(waiting.values())

    def survey(self) -> list[str]:
        """Returns the repositories that were not reached, in place of their failed check."""
        if not self.project.config.repositories:
            return []
        from rl_reward_pipeline.defs.survey import REACHED
        from rl_reward_pipeline.defs.survey_automation import survey_runs
        from rl_reward_pipeline.pipeline.survey import unreached

        for job_name, partition_key in survey_runs(self.project.config):
            self.execute(job_name, partition_key)
        self.failed_checks = [one for one in self.failed_checks if one.name != REACHED.name]
        return unreached(self.project.config)

    def report(self) -> None:
        self.execute(jobs.results_job.name)

    def forget(self, selection: Selection) -> list[str]:
        """Remove runs, and make anew all that they went into. No source is read."""
        removed = forget(self.project, selection)
        erase_mentions(self.instance, removed.run_ids, removed.agents)
        shape_outcomes(self.project)
        train(self.project)
        self.score()
        self.report()
        self.project.store.compact()
        return removed.run_ids


@contextmanager
def local_run(project: Project) -> Iterator[LocalRun]:
    """The caller holds `RUN_LOCK`."""
    definitions = build_definitions(project.config)
    os.environ.update(dagster_environment(project.config))
    with opened_instance(os.environ["DAGSTER_HOME"]) as instance:
        end_lost_runs(instance, by_command=True)
        with keeping_connections(instance):
            yield LocalRun(project, definitions, instance)
