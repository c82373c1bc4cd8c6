"""The assets and checks of the survey lane."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import counted, markdown_text, shorten
from rl_reward_pipeline.defs.links import document_link, preview
from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.results import note_result, results_key
from rl_reward_pipeline.pipeline.survey import Survey, write_documents, write_report
from rl_reward_pipeline.pipeline.survey_history import stored_history
from rl_reward_pipeline.survey.documents.writer import MATRIX, REPORT, ROADMAP, SCRIPT
from rl_reward_pipeline.survey.plan import Option
from rl_reward_pipeline.survey.state import Failure

_GROUP = "survey"
PER_REPOSITORY = ["repo_clone", "repo_analysis", "dependency_check"]
_FINDINGS = PER_REPOSITORY[1:]
COMPARISONS = ["comparison_matrix", "integration_roadmap"]
_Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]

REACHED = dg.AssetCheckSpec(
    "repositories_were_reached",
    asset="repo_clone",
    description="Every repository could be read when it was last tried.",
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
    # A check has one result for all partitions, so it speaks of every repository.
    failures = {name: state.load(Failure) for name, state in survey.states.items()}
    causes = {name: failure.cause for name, failure in failures.items() if failure}
    yield dg.AssetCheckResult(
        passed=not causes,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join(markdown_text(f"{name}: {why}.") for name, why in causes.items())
        or "None has failed.",
        metadata={"not reached": table({"repository": n, "cause": c} for n, c in causes.items())},
    )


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
                "files not read": table({"problem": each} for each in analysis.problems),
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
                "conflicts": table({"conflict": str(each)} for each in needs.conflicts),
                "not checked": table({"what": each} for each in needs.not_checked),
            },
        )
    else:
        _observe_failure(context, survey)


def _observe_failure(context: dg.AssetExecutionContext, survey: Survey) -> None:
    name = context.partition_key
    cause = shorten(survey.states[name].surveyed().error or "", 500)
    description = markdown_text(f"{name} could not be surveyed: {cause}.")
    context.log_event(dg.AssetObservation(context.asset_key, description, {"error": cause}, name))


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
    deps=[*COMPARISONS, "scorer_evaluation"], group_name="results", kinds={"markdown", "html"}
)
def research_report(project: ProjectResource) -> dg.MaterializeResult[None]:
    """RESEARCH_REPORT.md: what each technique costs to adopt, and what it was measured to gain."""
    folder, key = project.config.reports_dir, results_key(project)
    rendered = write_report(Survey(project.config), folder, project, beside_score_report=True)
    note_result(project, "research_report", key)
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
        "open": document_link(project.config, name),
        "document": preview(project.config, name, documents[name]),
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
        metadata={"citations": checked, "dead": table({"citation": each} for each in dead)},
    )


def survey_assets(config: Config) -> dg.Definitions:
    partitions = dg.StaticPartitionsDefinition([each.name for each in config.repositories])
    per_repository = [
        dg.asset(
            deps=deps,
            kinds={kind},
            partitions_def=partitions,
            group_name=_GROUP,
            output_required=False,
            check_specs=[REACHED] if compute is repo_clone else [],
        )(compute)
        for compute, deps, kind in (
            (repo_clone, ["repository_list"], "git"),
            (repo_analysis, ["repo_clone"], "python"),
            (dependency_check, ["repo_clone"], "python"),
        )
    ]
    return dg.Definitions(
        assets=[
            repository_list,
            *per_repository,
            comparison_matrix,
            integration_roadmap,
            research_report,
        ],
        asset_checks=[citations_resolve],
    )
