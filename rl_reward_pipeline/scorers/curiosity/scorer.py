"""Training a curiosity network for each fold, and scoring with it. Scoring changes no state."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import StepScore, Task, Trajectory
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices, Scores
from rl_reward_pipeline.scorers.counts import NO_HISTORY, NOT_REACHED
from rl_reward_pipeline.scorers.curiosity.encoders import Encoder, build_encoder
from rl_reward_pipeline.scorers.curiosity.settings import CuriositySettings
from rl_reward_pipeline.scorers.curiosity.states import Transitions, transitions
from rl_reward_pipeline.scorers.kinds import history_runs

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.curiosity.networks import Curiosity

_MIDPOINT = 0.4  # familiar states have relative errors near 0.25, and new kinds above 0.5


class CuriosityScorer(Scorer):
    measures: ClassVar[Literal["quality", "novelty"]] = "novelty"
    settings_class = CuriositySettings

    def __init__(self, settings: CuriositySettings, services: ScorerServices) -> None:
        self._settings, self._cache = settings, services.cache
        self._loaded: tuple[bytes, dict[int, Curiosity]] = (b"", {})

    @abstractmethod
    def network(self, width: int) -> "Curiosity":
        """An untrained network for states of this many numbers."""

    @abstractmethod
    def reason(self, value: float) -> str: ...

    def train(self, tasks: Sequence[Task]) -> ScorerModel:
        from rl_reward_pipeline.scorers.curiosity.networks import save_folds

        history = self._history(tasks)
        networks = {}
        for fold in range(FOLDS):
            if others := [steps for own_fold, steps in history if own_fold != fold]:
                networks[fold] = self.network(others[0].after.shape[1])
                networks[fold].fit(Transitions.joined(others), self._settings.passes)
        if not networks:
            return ScorerModel()
        steps = sum(len(steps.actions) for _, steps in history)
        summary = f"trained on {counted(steps, 'step')} of {counted(len(history), 'run')}"
        return ScorerModel(save_folds(networks), summary, {"steps": steps})

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        networks = self._networks(model)
        return {
            run.id: self._score_run(run, networks.get(fold_of(run.family_id)))
            for task in tasks
            for run in task
        }

    @cached_property
    def _encode(self) -> Encoder:
        return build_encoder(self._settings, self._cache)

    def _history(self, tasks: Sequence[Task]) -> list[tuple[int, Transitions]]:
        """Runs with their folds. Every task's first attempt is taken before any task's second."""
        ranked = [
            (rank, digest("curiosity", run.id), run)
            for task in tasks
            for rank, run in enumerate(sorted(history_runs(task), key=lambda run: digest(run.id)))
        ]
        history = []
        room = self._settings.max_training_steps
        longest = max(10, room // 50)  # so that a few long runs cannot fill it
        for *_, run in sorted(ranked, key=lambda entry: entry[:2]):
            if steps := run.reached_steps[: min(room, longest)]:
                history.append((fold_of(run.family_id), transitions(run, steps, self._encode)))
                room -= len(steps)
        return history

    def _networks(self, model: ScorerModel) -> "dict[int, Curiosity]":
        if not model.data:
            return {}
        if model.data != self._loaded[0]:
            from rl_reward_pipeline.scorers.curiosity.networks import load_folds

            networks = {}
            for fold, weights in load_folds(model.data).items():
                networks[fold] = self.network(self._encode("", [""]).shape[1])
                networks[fold].load_state_dict(weights)
            self._loaded = (model.data, networks)
        return self._loaded[1]

    def _score_run(self, run: Trajectory, network: "Curiosity | None") -> list[StepScore]:
        steps = run.reached_steps
        if network is None or not steps:
            scores = iter([NO_HISTORY] * len(steps))
        else:
            scores = map(self._step_score, network.surprise(transitions(run, steps, self._encode)))
        return [NOT_REACHED if s.status == "not_reached" else next(scores) for s in run.steps]

    def _step_score(self, value: float) -> StepScore:
        return StepScore(value, value**2 / (value**2 + _MIDPOINT**2), self.reason(value))
