"""The jobs of the scoring lane. One run cannot mix days with repositories, hence several."""

import dagster as dg

from rl_reward_pipeline.defs.models import TrainingConfig

_UP_TO_THE_MODEL = dg.AssetSelection.assets("reward_model").upstream()
RETRAIN = dg.RunConfig(ops={"reward_model": TrainingConfig(retrain=True)})

ingest_job = dg.define_asset_job(
    "ingest_job",
    _UP_TO_THE_MODEL,
    description="Read the sources, shape the outcomes, and train the models that are due.",
)
retrain_job = dg.define_asset_job(
    "retrain_job",
    _UP_TO_THE_MODEL,
    config=RETRAIN,
    description="Read the sources and train every model again.",
)
scoring_job = dg.define_asset_job(
    "scoring_job", ["step_scores"], description="Score the stale tasks of a range of days."
)
results_job = dg.define_asset_job(
    "results_job",
    dg.AssetSelection.assets("step_scores").downstream(include_self=False),
    description="Evaluate the scorers, credit the agents, and write the reports and exports.",
)
READING_JOBS = (ingest_job.name, retrain_job.name)
