"""The `training_exports` asset."""

import dagster as dg

from rl_reward_pipeline.defs.metadata import table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.export import update_exports
from rl_reward_pipeline.pipeline.results import note_result, results_key


@dg.asset(deps=["step_scores", "diagnoses"], group_name="results", kinds={"python", "parquet"})
def training_exports(project: ProjectResource) -> dg.MaterializeResult[None]:
    """The step table and the sets that trainers read, each beside a manifest of what made it.

    Nothing is written until `formats` under `[exports]` names some.
    """
    key = results_key(project)
    written = update_exports(project)
    note_result(project, "training_exports", key)
    files = table(
        {"file": file.path, "rows": file.rows, "left out": file.left_out_text} for file in written
    )
    return dg.MaterializeResult(
        metadata={
            "formats": ", ".join(project.config.exports.formats) or "none configured",
            "rows": sum(file.rows for file in written),
            "files": files,
        }
    )
