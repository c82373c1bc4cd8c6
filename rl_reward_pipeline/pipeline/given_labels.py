"""Labels for runs that are in no store."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.sources.labels import LabelRow, match_labels, read_label_rows


def rows_in(paths: Iterable[Path]) -> list[LabelRow]:
    """A file that is named twice counts once."""
    once = {path.resolve(): path for path in paths}
    return [row for path in once.values() for row in read_label_rows(path)]


def labels_on(
    runs: Iterable[Trajectory], rows: Sequence[LabelRow], progress: Progress | None = None
) -> Labels | None:
    """None without rows. `progress` is told of those that cannot be used."""
    if not rows:
        return None
    labels = match_labels(rows, {run.id: len(run.steps) for run in runs})
    if progress:
        warn_of_unused(labels, progress)
    return labels


def fit_given(
    engine: RewardEngine, runs: Sequence[Trajectory], labels: Labels | None, progress: Progress
) -> RewardEngine:
    """Fitted as far as step rows need. It says what came of the labels."""
    engine = engine.fit(runs, labels, engine.row_learners)
    if labels:
        progress.say(f"Labels: {engine.model(LabelLearner.name).summary}.")
    return engine


def warn_of_unused(labels: Labels, progress: Progress) -> None:
    if unused := labels.unused:
        progress.warn(f"Left out {counted(len(unused), 'label')}, such as {unused[0]}.")
