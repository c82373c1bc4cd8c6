"""A report on given files: the usual stages, on a store that lasts only as long as they do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.pipeline.config import CONFIG_NAME, Config
from rl_reward_pipeline.pipeline.evaluate import update_evaluation
from rl_reward_pipeline.pipeline.outputs import check_output_folder
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.reports.report_files import PAGE, is_someone_elses
from rl_reward_pipeline.reports.score_report import SUMMARY
from rl_reward_pipeline.sources.reading import GivenRuns
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.store.settings import StoreSettings
from rl_reward_pipeline.store.sources import SourceFile
from rl_reward_pipeline.store.step_labels import save_file_labels


def check_report_folder(folder: Path, config: Config, sources: Sequence[Path]) -> Path:
    """The page that a report in `folder` will have, if it would overwrite nothing of the user's."""
    is_new = not (folder / PAGE).exists()  # else its files are ours, even within a source
    check_output_folder(folder, (PAGE, SUMMARY) if is_new else (), config, sources)
    if is_someone_elses(folder / PAGE):
        raise UsageError(f"{folder / PAGE} is not a report, so it is kept. Choose another folder.")
    return folder / PAGE


@contextmanager
def passing_project(
    found: GivenRuns,
    scorer: str | None,
    config: Config,
    progress: Progress,
    labels: Labels | None = None,
) -> Iterator[Project]:
    """A project in which just these runs are scored and evaluated. Its store goes when it ends.

    With `labels`, it learns from those and not from the configured file.
    """
    with TemporaryDirectory(prefix="rl-reward-") as scratch:
        apart = Config.model_validate(
            dict(config) | {"sources": (), "repositories": (), "store": StoreSettings()},
            context={"file": Path(scratch) / CONFIG_NAME},
        )
        with Project(apart, progress, scorer) as project:
            with RunWriter(project.store) as writer:
                for source, runs in groupby(found.runs, key=lambda run: found.sources[run.id]):
                    writer.read(SourceFile(source), runs)
                writer.read(SourceFile("rejected"), found.rejected)
                writer.flush()
            shape_outcomes(project)
            given = [replace(one, by="given") for one in labels.standing] if labels else []
            save_file_labels(project.store, "given", given)
            train(project, labels=labels)
            score_stale(project)
            update_evaluation(project)
            yield project


def score_with_report(
    found: GivenRuns,
    folder: Path,
    scorer: str | None,
    config: Config,
    progress: Progress,
    labels: Labels | None = None,
) -> list[ScoredRun]:
    """Score the runs, and write their report in `folder`. They come back in their order."""
    ids = [run.id for run in found.runs]
    with passing_project(found, scorer, config, progress, labels or Labels.of([])) as project:
        update_report(project, folder)
        scored = {run.trajectory.id: run for run in load_scored_runs(project.store, ids)}
    return [scored[run_id] for run_id in ids if run_id in scored]
