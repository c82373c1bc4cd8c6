"""The `score_report` asset."""

import dagster as dg

from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.reports.score_report import PAGE, SUMMARY


@dg.asset(
    deps=["step_scores", "agent_credit", "scorer_evaluation"],
    group_name="results",
    kinds={"html", "markdown"},
)
def score_report(project: ProjectResource) -> dg.MaterializeResult[None]:
    """What went wrong, at which step, and whether to believe it.

    `reports/index.html` opens from disk; `reports/SCORE_REPORT.md` is its summary.
    """
    folder = project.config.reports_dir
    written = update_report(project, folder)
    tally = written.snapshot.tally
    rates = {"success_rate": tally.success_rate, "mean_reward": tally.mean_reward}
    return dg.MaterializeResult(
        metadata={
            "report": dg.MetadataValue.url((folder / PAGE).as_uri()),
            "path": dg.MetadataValue.path(folder / PAGE),
            "preview": dg.MetadataValue.md((folder / SUMMARY).read_text(encoding="utf-8")),
            "runs": tally.runs,
            "runs_shown": written.shown,
            "failed_runs": tally.failures,
            "recurring_kinds_of_failure": len(written.snapshot.kinds),
            "bytes": sum(written.sizes.values()),
            **{name: rate for name, rate in rates.items() if rate is not None},
        }
    )
