"""A task's exploration bonus, in the shape of a row of `jr_exploration_log`."""

from dataclasses import dataclass
from datetime import datetime

from rl_reward_pipeline.core.trajectory import OutcomeClass, ScoredRun
from rl_reward_pipeline.model.settings import ExplorationSettings
from rl_reward_pipeline.scorers.kinds import task_kind


@dataclass(frozen=True, slots=True)
class ExplorationEntry:
    jr_type: str | None  # the agent
    task_type: str
    novelty_score: float  # 0 to 1: the mean over the run's steps
    curiosity_bonus: float
    task_outcome: OutcomeClass
    created_at: datetime | None  # when the run finished


def exploration_entry(run: ScoredRun, settings: ExplorationSettings) -> ExplorationEntry | None:
    """None for a run with no novelty to measure: no step ran, or there is no history yet.

    The bonus is a share of the run's mean step reward, so novelty cannot make up for bad work.
    """
    novelties = [row.novelty for row in run.rows if row.novelty is not None]
    if not novelties:
        return None
    novelty = sum(novelties) / len(novelties)
    return ExplorationEntry(
        jr_type=run.trajectory.agent or run.rows[0].agent,
        task_type=task_kind(run.trajectory),
        novelty_score=novelty,
        curiosity_bonus=settings.max_share * novelty * (run.mean_reward or 0.0),
        task_outcome=run.trajectory.label,
        created_at=run.trajectory.finished_at,
    )
