"""The public Python API. It needs no Dagster, and stores no score."""

from pathlib import Path
from typing import Self

from rl_reward_pipeline.core.errors import RewardPipelineError, UsageError
from rl_reward_pipeline.core.trajectory import RetryAdvice, ScoredRun, StepRow
from rl_reward_pipeline.model.agent_credit import agent_shares, teamwork
from rl_reward_pipeline.model.exploration import ExplorationEntry, exploration_entry
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.lookup import family_of, look_up
from rl_reward_pipeline.pipeline.project import Project

__all__ = ["ExplorationEntry", "RewardPipelineError", "Rewards", "StepRow"]


class Rewards:
    """Answers about one task: a queue row by its id, read live, or a stored run by its id.

    Every error that a caller can mend is a `RewardPipelineError`.
    """

    def __init__(self, config: Path | str | None = None, *, scorer: str | None = None) -> None:
        """`config` defaults to `./rl_reward.toml`, and `scorer` to the one that it names."""
        self._project = Project(load_config(config), scorer=scorer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._project.close()

    def step_rewards(self, task: int | str) -> list[StepRow]:
        """One row for each step, in the order that they ran."""
        return list(self._run(task).rows)

    def retry_advice(self, task: int | str) -> list[RetryAdvice | None]:
        """`skip`, `verify_first` or `retry` for each step; None where there is no advice."""
        return [row.retry for row in self._run(task).rows]

    def agent_credit(self, task: int | str) -> dict[str, float]:
        """By agent, its part of the outcome of the row's family, or of the logged run.

        The parts sum to that outcome. Empty while there is none.
        """
        runs = map(teamwork, family_of(self._project, self._run(task)))
        credited = agent_shares(runs, self._project.config.agent_credit)
        return {share.agent: share.credit for share in credited}

    def exploration(self, task: int | str) -> ExplorationEntry | None:
        """The task's novelty and bonus. None if no step ran, or no history is stored yet."""
        return exploration_entry(self._run(task), self._project.config.exploration)

    def _run(self, task: int | str) -> ScoredRun:
        first, *others = look_up(self._project, str(task))
        if others:
            raise UsageError(
                f"The task {task!r} has {len(others) + 1} attempts. "
                f"Name one of them, such as {first.trajectory.id!r}."
            )
        return first
