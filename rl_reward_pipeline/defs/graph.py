"""The whole graph for one configuration."""

import dagster as dg

from rl_reward_pipeline.defs import (
    agent_credit,
    diagnoses,
    evaluation,
    exports,
    history,
    jobs,
    labels,
    models,
    queue,
    reports,
    score_checks,
    shaping,
)
from rl_reward_pipeline.defs.alerts import alert_sensors
from rl_reward_pipeline.defs.cluster import executor
from rl_reward_pipeline.defs.lost_runs import lost_runs_sensor
from rl_reward_pipeline.defs.resources import project_resource
from rl_reward_pipeline.defs.schedules import schedules
from rl_reward_pipeline.defs.scoring_sensors import scoring_sensors
from rl_reward_pipeline.defs.step_scores import step_scores_asset
from rl_reward_pipeline.pipeline.config import Config

_MODULES = [
    history,
    shaping,
    labels,
    models,
    score_checks,
    evaluation,
    agent_credit,
    diagnoses,
    reports,
    exports,
    queue,
]


def build_definitions(config: Config) -> dg.Definitions:
    scoring = dg.Definitions(
        assets=[*dg.load_assets_from_modules(_MODULES), step_scores_asset(config)],
        asset_checks=dg.load_asset_checks_from_modules(_MODULES),
        jobs=[jobs.ingest_job, jobs.retrain_job, jobs.scoring_job, jobs.results_job],
        schedules=schedules(config),
        sensors=[*scoring_sensors(config), lost_runs_sensor(config), *alert_sensors(config)],
        resources={"project": project_resource(config.file)},
        executor=executor(config),
    )
    if not config.repositories:
        return scoring
    from rl_reward_pipeline.defs.survey_automation import survey_definitions

    return dg.Definitions.merge(scoring, survey_definitions(config))
