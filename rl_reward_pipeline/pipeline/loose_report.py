"""A report on loose files: the usual stages, on a store that lasts only as long as they do."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.pipeline.config import CONFIG_NAME, Config
from rl_reward_pipeline.pipeline.evaluate import update_evaluation
from rl_reward_pipeline.pipeline.loose import LooseRuns, read_loose
from rl_reward_pipeline.pipeline.progress import Progress
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.reports.score_report import PAGE, is_someone_elses
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.store.settings import StoreSettings


def check_report_folder(folder: Path) -> Path:
    """The page that a report in `folder` will have, if it would overwrite nothing of the user's."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{folder} is not a folder. Give --report a folder, such as report.")
    if is_someone_elses(folder / PAGE):
        raise UsageError(f"{folder / PAGE} is not a report, so it is kept. Choose another folder.")
    return folder / PAGE


def read_unshaped(sources: Sequence[LogSource], config: Config, progress: Progress) -> LooseRuns:
    """The runs as a store takes them in."""
    return read_loose(sources, config.model_copy(update={"shaping": ShapingSettings()}), progress)


def score_with_report(
    found: LooseRuns, folder: Path, scorer: str | None, config: Config, progress: Progress
) -> list[ScoredRun]:
    """Score unshaped runs, and write their report in `folder`."""
    by_id = {run.id: run for task in found.tasks for run in task}
    with TemporaryDirectory(prefix="rl-reward-") as scratch:
        apart = Config.model_validate(
            dict(config) | {"sources": (), "repositories": (), "store": StoreSettings()},
            context={"file": Path(scratch) / CONFIG_NAME},
        )
        with Project(apart, progress, scorer) as project:
            writer = RunWriter(project.store)
            writer.read("files", "", [*map(by_id.__getitem__, found.order), *found.rejected])
            writer.flush()
            shape_outcomes(project)
            train(project)
            score_stale(project)
            update_evaluation(project)
            update_report(project, folder)
            return load_scored_runs(project.store, found.order)
