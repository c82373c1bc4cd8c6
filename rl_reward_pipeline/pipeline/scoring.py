"""Scoring tasks in memory: the part that stored, live and loose runs have in common."""

from collections.abc import Iterable, Mapping, Sequence

from rl_reward_pipeline.core.trajectory import ScoredTask, Task
from rl_reward_pipeline.model.step_rows import assemble
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.scorers.active import ActiveScorers
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, Scores
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.shape import shape, with_shaping


def shaped(tasks: Iterable[Task], settings: ShapingSettings) -> list[Task]:
    """Shaping is cheap, so it is redone on reading: no task ever carries other settings' result."""
    if not settings.enabled:
        return list(tasks)
    return [tuple(with_shaping(run, shape(run, settings)) for run in task) for task in tasks]


def score_tasks(
    tasks: Sequence[Task],
    scorers: Mapping[str, tuple[Scorer, ScorerModel]],
    active: ActiveScorers,
    config: Config,
    known: Mapping[str, Scores] | None = None,
) -> list[ScoredTask]:
    """Score shaped tasks. A scorer is not asked about those that it has in `known`."""
    scores = {name: dict((known or {}).get(name, {})) for name in active.names}
    fresh: dict[str, Scores] = {}
    for name, (scorer, model) in scorers.items():
        unscored = [task for task in tasks if task[0].id not in scores[name]]
        fresh[name] = scorer.score(unscored, model) if unscored else {}
        scores[name].update(fresh[name])
    return [
        ScoredTask(
            task[0].task_id,
            assemble(task, scores, active, config),
            {
                name: {run.id: own[run.id] for run in task}
                for name, own in fresh.items()
                if task[0].id in own
            },
        )
        for task in tasks
    ]
