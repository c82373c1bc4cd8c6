"""The jobs of the survey lane, and what starts them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import dagster as dg

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.defs.retries import INPUTS_TAG, Work, broke_off, last_run
from rl_reward_pipeline.defs.sensing import Found, under_way, work_sensor
from rl_reward_pipeline.defs.step_scores import PARTITION
from rl_reward_pipeline.defs.survey import COMPARISONS, PER_REPOSITORY, survey_assets
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.survey import Survey
from rl_reward_pipeline.survey.state import Failure

_AFTER_SCORING = {"dagster/priority": "-1"}
_OUTAGE_PAUSE = 32  # sensor intervals. A machine that is offline reaches no repository at all

repository_job = dg.define_asset_job(
    "survey_repository_job",
    ["repository_list", *PER_REPOSITORY],
    description="Fetch and analyse one repository.",
)
comparison_job = dg.define_asset_job(
    "survey_comparison_job", COMPARISONS, description="Write the matrix and the roadmap."
)
documents_job = dg.define_asset_job(
    "survey_documents_job",
    [*COMPARISONS, "research_report"],
    description="Write all the survey's documents, after a repository has changed.",
)


def survey_changed_sensor(context: dg.SensorEvaluationContext, project: Project) -> Found:
    """Surveys each repository that lacks findings. Rewrites the documents after that, and daily."""
    instance, survey = context.instance, Survey(project.config)
    jobs = (repository_job.name, comparison_job.name, documents_job.name)
    if under_way(instance, jobs, (*PER_REPOSITORY, *COMPARISONS)):
        return Found("The survey is under way.")
    loaded = _loaded_repositories(context)
    visits = list(_visits(instance, survey, loaded))
    if added := [name for name in survey.states if name not in loaded]:
        return Found(f"Reload the code location to survey {', '.join(added)}.", visits)
    last = last_run(instance, documents_job.name)
    inputs = digest(survey.findings(), time.time() // 86400)
    is_written = last and not broke_off(last) and last.dagster_run.tags.get(INPUTS_TAG) == inputs
    if is_written or any(visit.last is None for visit in visits):
        return Found("The survey is current.", visits)
    return Found(work=[*visits, Work(documents_job.name, last, inputs, _AFTER_SCORING)])


def _loaded_repositories(context: dg.SensorEvaluationContext) -> Sequence[str]:
    """Those that the configuration named when Dagster loaded it. No other has a partition."""
    job = context.repository_def and context.repository_def.get_job(repository_job.name)
    return job.partitions_def.get_partition_keys() if job and job.partitions_def else ()


def _visits(instance: dg.DagsterInstance, survey: Survey, names: Sequence[str]) -> Iterator[Work]:
    for name, state in survey.states.items():
        last, found = last_run(instance, repository_job.name, {PARTITION: name}), state.surveyed()
        if name in names and (found.error or found.dependencies is None or broke_off(last)):
            visit = Work(repository_job.name, last, "", _AFTER_SCORING, {"partition_key": name})
            is_outage = state.load(Failure) and not broke_off(last)
            yield replace(visit, first_pause=_OUTAGE_PAUSE) if is_outage else visit


def _nightly(config: Config) -> dg.ScheduleDefinition:
    # Given as `execution_fn`, a function must yield its requests: Dagster refuses a list.
    def each_repository(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
        for repository in config.repositories:
            yield dg.RunRequest(repository.name, partition_key=repository.name)

    return dg.ScheduleDefinition(
        name="survey_schedule",
        job=repository_job,
        cron_schedule=config.automation.nightly,
        execution_timezone=config.automation.timezone,
        execution_fn=each_repository,
        description="Refresh each repository in a run of its own; a sensor writes the documents.",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def survey_definitions(config: Config) -> dg.Definitions:
    automation = dg.Definitions(
        jobs=[repository_job, comparison_job, documents_job],
        schedules=[_nightly(config)],
        sensors=[work_sensor(config, survey_changed_sensor, [repository_job, documents_job])],
    )
    return dg.Definitions.merge(survey_assets(config), automation)


def survey_runs(config: Config) -> list[tuple[str, str | None]]:
    """The jobs and partitions that bring the lane up to date, short of `research_report`."""
    each_repository = [(repository_job.name, each.name) for each in config.repositories]
    return [*each_repository, (comparison_job.name, None)]
