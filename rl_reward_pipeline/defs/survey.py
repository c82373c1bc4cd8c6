"""The survey lane: its assets, the citation check, its jobs and what starts them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.defs.lost_runs import UNFINISHED
from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.survey import Survey, write_documents, write_report
from rl_reward_pipeline.pipeline.survey_history import stored_history
from rl_reward_pipeline.survey.documents.writer import MATRIX, REPORT, ROADMAP, SCRIPT
from rl_reward_pipeline.survey.plan import Option

_GROUP = "survey"
_PER_REPOSITORY = ["repo_clone", "repo_analysis", "dependency_check"]
_FINDINGS = _PER_REPOSITORY[1:]
_COMPARISONS = ["comparison_matrix", "integration_roadmap"]
_Results = Iterator[dg.MaterializeResult[None]]

repository_job = dg.define_asset_job(
    "survey_repository_job",
    ["repository_list", *_PER_REPOSITORY],
    description="Fetch and analyse one repository.",
)
comparison_job = dg.define_asset_job(
    "survey_comparison_job", _COMPARISONS, description="Write the matrix and the roadmap."
)
documents_job = dg.define_asset_job(
    "survey_documents_job",
    [*_COMPARISONS, "research_report"],
    description="Write all the survey's documents, after a repository has changed.",
)


# With a partitioned root, the UI's "Materialize all" asks for that root's partitions alone, and
# Dagster then refuses a backfill that also holds days. With this root it takes all of both.
@dg.asset(group_name=_GROUP, kinds={"toml"})
def repository_list(project: ProjectResource) -> dg.MaterializeResult[None]:
    """The repositories that `rl_reward.toml` names. Each is a partition of the assets below."""
    listed = [
        {"name": each.name, "address": each.address, "ref": each.ref}
        for each in project.config.repositories
    ]
    return dg.MaterializeResult(
        data_version=dg.DataVersion(digest(listed)), metadata={"repositories": table(listed)}
    )


def repo_clone(context: dg.AssetExecutionContext, project: ProjectResource) -> _Results:
    """A repository's newest commit, fetched shallow and bare; a local one is read where it lies.

    One that cannot be read gets an observation with the cause, and stops nothing else.
    """
    survey = Survey(project.config, project.progress)
    if checkout := survey.clone(context.partition_key):
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(checkout.version),
            metadata={
                "commit": checkout.commit or "none: a plain folder",
                "location": dg.MetadataValue.path(checkout.location),
            },
        )
    else:
        _observe_failure(context, survey)


def repo_analysis(context: dg.AssetExecutionContext, project: ProjectResource) -> _Results:
    """The seven verdicts on a repository, each cited. An unchanged commit is not read again."""
    survey = Survey(project.config, project.progress)
    if analysis := survey.analyse(context.partition_key):
        verdicts = [
            {"feature": row, "verdict": cell.verdict, "why": cell.reason}
            | {"where": ", ".join(f"{each.file}:{each.line}" for each in cell.evidence)}
            for row, cell in analysis.features.items()
        ]
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(analysis.key),
            metadata={
                "verdicts": table(verdicts),
                "citations": len(analysis.citations()),
                "stale notes": sum(bool(note.changed) for note in analysis.notes),
                "files not read": table({"problem": each} for each in analysis.problems[:50]),
            },
        )
    else:
        _observe_failure(context, survey)


def dependency_check(context: dg.AssetExecutionContext, project: ProjectResource) -> _Results:
    """The Python, torch and GPUs that a repository needs, and its conflicts with yours."""
    survey = Survey(project.config, project.progress)
    if needs := survey.check_dependencies(context.partition_key):
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(digest(needs)),
            metadata={
                "python": needs.specifier("python") or "not stated",
                "torch": needs.specifier("torch") or "not stated",
                "gpu": needs.gpu,
                "conflicts": table({"conflict": str(each)} for each in needs.conflicts[:50]),
                "not checked": table({"what": each} for each in needs.not_checked),
            },
        )
    else:
        _observe_failure(context, survey)


def _observe_failure(context: dg.AssetExecutionContext, survey: Survey) -> None:
    name = context.partition_key
    cause = shorten(survey.states[name].surveyed().error or "", 500)
    context.log_event(
        dg.AssetObservation(context.asset_key, partition=name, metadata={"error": cause})
    )


@dg.asset(deps=_FINDINGS, group_name=_GROUP, kinds={"markdown"})
def comparison_matrix(project: ProjectResource) -> dg.MaterializeResult[None]:
    """COMPARISON_MATRIX.md and a page for each repository, with cited verdicts and dependencies."""
    rendered = Survey(project.config).documents(stored_history(project))
    write_documents(
        project.config.reports_dir, documents := rendered.matrix() | rendered.cited_lines()
    )
    unread = table(
        {"repository": each.name, "cause": each.error}
        for each in rendered.repositories
        if each.error
    )
    return _written(project, MATRIX, documents, {"not refreshed": unread})


@dg.asset(deps=_FINDINGS, group_name=_GROUP, kinds={"markdown"})
def integration_roadmap(project: ProjectResource) -> dg.MaterializeResult[None]:
    """INTEGRATION_ROADMAP.md: order, effort and risks, and the minimum viable integration."""
    rendered = Survey(project.config).documents(stored_history(project))
    write_documents(project.config.reports_dir, documents := rendered.roadmap())
    return _written(project, ROADMAP, documents, {"techniques": _ranking(rendered.plan.ranking)})


@dg.asset(
    deps=[*_COMPARISONS, "scorer_evaluation"], group_name="results", kinds={"markdown", "html"}
)
def research_report(project: ProjectResource) -> dg.MaterializeResult[None]:
    """RESEARCH_REPORT.md: what each technique costs to adopt, and what it was measured to gain."""
    folder = project.config.reports_dir
    rendered = write_report(Survey(project.config), folder, project, beside_score_report=True)
    script = dg.MetadataValue.path(folder / SCRIPT)
    metadata = {"top three": _ranking(rendered.plan.top), "prototype script": script}
    return _written(project, REPORT, rendered.report(), metadata)


def _ranking(options: Sequence[Option]) -> dg.MetadataValue:
    return table(
        {
            "technique": each.technique.title,
            "impact": each.impact,
            "impact is": each.result,
            "days": each.days,
            "from": ", ".join(found.repository.name for found in each.implementations),
        }
        for each in options
    )


def _written(
    project: ProjectResource, name: str, documents: Mapping[str, str], metadata: dict[str, Any]
) -> dg.MaterializeResult[None]:
    shown = {
        "path": dg.MetadataValue.path(project.config.reports_dir / name),
        "document": dg.MetadataValue.md(documents[name]),
    }
    return dg.MaterializeResult(
        data_version=dg.DataVersion(digest(documents)), metadata=metadata | shown
    )


@dg.asset_check(asset=comparison_matrix)
def citations_resolve(project: ProjectResource) -> dg.AssetCheckResult:
    """Every cited symbol is written on its line of its file, at the cited commit."""
    checked, dead = Survey(project.config).check_citations()
    first = f", such as {shorten(dead[0], 200)}" if dead else ""
    return dg.AssetCheckResult(
        passed=not dead,
        description=f"{len(dead)} dead of {counted(checked, 'citation')}{first}.",
        metadata={"citations": checked, "dead": table({"citation": each} for each in dead[:50])},
    )


def survey_changed_sensor(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.SensorResult:
    """Surveys new repositories, and rewrites the documents when findings change, and daily."""
    unfinished = context.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    if any(run.job_name.startswith("survey") for run in unfinished):
        return dg.SensorResult(skip_reason="The survey is under way.")
    survey, today = Survey(project.config), datetime.now(UTC).date()
    first_visits = [
        dg.RunRequest(
            digest(state.folder.name, today), job_name=repository_job.name, partition_key=name
        )
        for name, state in survey.states.items()
        if not state.folder.exists()
    ]
    if first_visits:
        return dg.SensorResult(first_visits)
    key = digest(survey.findings(), today)
    return dg.SensorResult([dg.RunRequest(key, job_name=documents_job.name)])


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
    if not config.repositories:
        return dg.Definitions()
    partitions = dg.StaticPartitionsDefinition([each.name for each in config.repositories])
    per_repository = [
        dg.asset(
            deps=deps,
            kinds={kind},
            partitions_def=partitions,
            group_name=_GROUP,
            output_required=False,
        )(compute)
        for compute, deps, kind in (
            (repo_clone, ["repository_list"], "git"),
            (repo_analysis, ["repo_clone"], "python"),
            (dependency_check, ["repo_clone"], "python"),
        )
    ]
    sensor = dg.sensor(
        jobs=[repository_job, documents_job],
        minimum_interval_seconds=config.automation.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )(survey_changed_sensor)
    return dg.Definitions(
        assets=[
            repository_list,
            *per_repository,
            comparison_matrix,
            integration_roadmap,
            research_report,
        ],
        asset_checks=[citations_resolve],
        jobs=[repository_job, comparison_job, documents_job],
        schedules=[_nightly(config)],
        sensors=[sensor],
    )


def survey_runs(config: Config) -> list[tuple[str, str | None]]:
    """The jobs and partitions that bring the lane up to date, short of `research_report`."""
    each_repository = [(repository_job.name, each.name) for each in config.repositories]
    return [*each_repository, (comparison_job.name, None)] if each_repository else []
