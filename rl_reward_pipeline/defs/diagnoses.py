"""The `diagnoses` asset."""

from collections.abc import Iterator

import dagster as dg

from rl_reward_pipeline.core.errors import SourceError, UsageError
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.metadata import Cell, column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.diagnosis.ranking import RankedKind
from rl_reward_pipeline.pipeline.diagnoser import diagnose_stored
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import stored_kinds
from rl_reward_pipeline.store.day_totals import count_undiagnosed

_COLUMNS = {
    "trajectory_id": ("text", "The failed run."),
    "step": ("int", "The step_index of the likeliest cause."),
    "confidence": ("float", "The chance that it is the cause."),
    "sure": ("bool", "False: the cause is unclear."),
    "kind": ("text", "The kind of failure."),
    "cause": ("text", "What went wrong, in words."),
    "evidence": ("text", "Text from the run."),
    "fix": ("text", "What a language model suggests."),
    "by": ("text", "signals, or the model's name."),
}
_DIAGNOSED = dg.AssetCheckSpec(
    "failures_are_diagnosed",
    asset="diagnoses",
    description="Every failed run has a diagnosis, and a configured model's answers could be used.",
)


@dg.asset(
    deps=["step_scores"],
    group_name="results",
    kinds={"python", "sql"},
    metadata=column_schema(_COLUMNS),
    check_specs=[_DIAGNOSED],
)
def diagnoses(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """Why each failed run failed, with the kinds of failure ranked.

    With a model under `[diagnosis]`, it is asked about new failures, within its budget.
    """
    try:
        unanswered, fault = diagnose_stored(project), None
    except (UsageError, SourceError) as error:  # the reports need no language model
        unanswered, fault = 0, f"No language model was asked: {error}"
    kinds = stored_kinds(project)
    diagnosed = sum(one.runs for one in kinds)
    yield dg.MaterializeResult(
        metadata={
            "dagster/row_count": diagnosed,
            "with a clear cause": diagnosed - sum(one.unclear for one in kinds),
            "with a fix from a language model": sum(one.sums.with_fix for one in kinds),
            "open in the viewer": viewer_link(project.config, "breaks"),
            "kinds of failure": table(map(_row, kinds)),
        },
        check_results=[_check(project, diagnosed, unanswered, fault)],
    )


def _row(ranked: RankedKind) -> dict[str, Cell]:
    """A model's words stand beside the run that they are about, so that they are forgotten too."""
    example = ranked.case_for_the_fix
    return {
        "kind": ranked.kind.title,
        "runs": ranked.runs,
        "tasks": ranked.tasks,
        "what to mend": ranked.fix,
        "run": example.trajectory_id,
        "its cause": example.cause,
    }


def _check(
    project: Project, diagnosed: int, unanswered: int, fault: str | None
) -> dg.AssetCheckResult:
    problems = [fault] if fault else []
    if waiting := count_undiagnosed(project.store):
        problems.append(f"Still to be scored: {counted(waiting, 'failed run')}.")
    if unanswered:
        runs = counted(unanswered, "run")
        problems.append(f"The language model gave no usable answer on {runs}; the log says why.")
    return dg.AssetCheckResult(
        passed=not problems,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join(problems) or f"Diagnosed: {counted(diagnosed, 'failed run')}.",
    )
