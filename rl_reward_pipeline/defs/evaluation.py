"""The `scorer_evaluation` asset and its check."""

import dagster as dg

from rl_reward_pipeline.defs.metadata import figures, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.evaluation.tables import (
    baseline_warning,
    detail_rows,
    novelty_rows,
    verdict_rows,
)
from rl_reward_pipeline.pipeline.evaluate import stored_evaluation, update_evaluation


@dg.asset(deps=["step_scores"], group_name="results", kinds={"python"})
def scorer_evaluation(project: ProjectResource) -> dg.MaterializeResult[None]:
    """How far to trust the rewards: each scorer against the fixed rules and the baselines.

    Figures in brackets are 95% intervals, from resampling tasks.
    """
    evaluation = update_evaluation(project)
    gain = evaluation.gain.value if evaluation.gain else None
    return dg.MaterializeResult(
        metadata={
            "verdict": evaluation.summary,
            **figures({"gain over the rules": gain}),
            "tasks": evaluation.tasks,
            "scorers": table(verdict_rows(evaluation)),
            "details": table(detail_rows(evaluation)),
            "novelty": table(novelty_rows(evaluation)),
            "notes": table({"note": note} for note in evaluation.notes),
        }
    )


@dg.asset_check(asset=scorer_evaluation)
def default_beats_the_baselines(project: ProjectResource) -> dg.AssetCheckResult:
    """The scorer that gives `reward` is better than each baseline, where there is data to tell."""
    evaluation = stored_evaluation(project.store)
    warning = baseline_warning(evaluation) if evaluation else None
    return dg.AssetCheckResult(
        passed=warning is None,
        severity=dg.AssetCheckSeverity.WARN,
        description=warning or (evaluation.summary if evaluation else "Nothing is evaluated yet."),
    )
