"""What a finished run leaves to the next one, even if nothing changes in between."""

from collections.abc import Iterator
from pathlib import Path

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.diagnoser import Diagnoser
from rl_reward_pipeline.pipeline.evaluate import stored_evaluation
from rl_reward_pipeline.pipeline.labels import configured_fault, project_labels
from rl_reward_pipeline.pipeline.labels_due import why_labels_are_due
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import stale_days
from rl_reward_pipeline.pipeline.summary import Summary
from rl_reward_pipeline.pipeline.survey_history import trial_has_failed
from rl_reward_pipeline.pipeline.train import why_due
from rl_reward_pipeline.training.files import default_targets


def has_work_left(project: Project, summary: Summary) -> bool:
    config, evaluation = project.config, stored_evaluation(project.store)
    return bool(
        summary.unreachable_sources
        or summary.incomplete
        or any(check.is_error for check in summary.failed_checks)
        # Only a comparison with the queue's own tables shows that they still hold the rewards.
        or config.write_back.enabled
        or config.write_back.dry_run
        or configured_fault(config)
        or not (evaluation and evaluation.complete)
        or stale_days(project)
        or _is_a_model_due(project, summary.trajectories)
        or _awaits_diagnoses(project)
        or trial_has_failed(project)
    )


def written_files(config: Config) -> Iterator[Path]:
    """The reports and the configured exports, and the mark of Dagster's instance."""
    yield from (path for path in config.reports_dir.rglob("*") if path.is_file())
    for name in config.exports.formats:
        for target in default_targets(name, config.exports.directory):
            yield from (target.path, target.manifest_path)
    yield from config.state_dir.glob("dagster*/dagster.yaml")


def _is_a_model_due(project: Project, runs: int) -> bool:
    current = project.current_models(project.prior.learners)
    return any(why_due(current.get(name), runs) for name in project.prior.learners) or bool(
        why_labels_are_due(project.store, project_labels(project))
    )


def _awaits_diagnoses(project: Project) -> bool:
    if not project.config.diagnosis.name:
        return False
    with Diagnoser(project) as diagnoser:
        return diagnoser.has_waiting
