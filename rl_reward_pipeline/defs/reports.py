"""The `score_report` asset."""

import dagster as dg

from rl_reward_pipeline.defs.links import preview, viewer_link
from rl_reward_pipeline.defs.metadata import figures
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.results import note_result, results_key
from rl_reward_pipeline.reports.score_report import PAGE, SUMMARY


@dg.asset(
    deps=["step_scores", "agent_credit", "scorer_evaluation", "diagnoses"],
    group_name="results",
    kinds={"html", "markdown"},
)
def score_report(project: ProjectResource) -> dg.MaterializeResult[None]:
    """What went wrong, at which step, and whether to believe it.

    The link opens the viewer. `reports/index.html` opens from disk, and
    `reports/SCORE_REPORT.md` is its summary.
    """
    config, folder, key = project.config, project.config.reports_dir, results_key(project)
    written = update_report(project, folder)
    note_result(project, "score_report", key)
    tally = written.snapshot.tally
    return dg.MaterializeResult(
        metadata={
            "report": viewer_link(config),
            "path": dg.MetadataValue.path(folder / PAGE),
            "preview": preview(config, SUMMARY, (folder / SUMMARY).read_text(encoding="utf-8")),
            **figures(
                {
                    "runs": tally.runs,
                    "failed runs": tally.failures,
                    "success rate": tally.success_rate,
                    "mean reward": tally.mean_reward,
                    "runs that open from disk": written.shown,
                    "megabytes on disk": round(sum(written.sizes.values()) / 1e6, 1),
                }
            ),
        }
    )
