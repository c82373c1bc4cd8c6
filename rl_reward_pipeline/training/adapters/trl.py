"""For TRL: a `GRPOTrainer` with an advantage for each step, and a reward function for its own."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.training.adapters.rollouts import (
    AdvantageModel,
    Judge,
    Judged,
    Messages,
    Rollout,
    cheats_reward,
)
from rl_reward_pipeline.training.adapters.versions import require

require("trl")  # first, so that a missing or old TRL is named rather than an import that fails

import torch  # noqa: E402
from accelerate import PartialState  # noqa: E402
from accelerate.utils import gather_object  # noqa: E402
from trl import GRPOTrainer  # noqa: E402

__all__ = ["StepGRPOTrainer", "reward_function"]

OutcomeFunction = Callable[..., Sequence[float | None]]


class StepGRPOTrainer(GRPOTrainer):  # type: ignore[misc]
    """Each step's tokens get that step's advantage. The reward functions' sum is the outcome.

    It takes the arguments of `GRPOTrainer`, and a `RewardModel` as `reward_model`.
    """

    def __init__(
        self, *args: Any, reward_model: AdvantageModel, success_at: float = 1.0, **kwargs: Any
    ) -> None:
        require("trl")
        self._judge = Judge(reward_model, success_at)
        self._judged: list[Judged] = []
        super().__init__(*args, **kwargs)
        if self.multi_objective_aggregation != "sum_then_normalize":
            raise UsageError(
                "StepGRPOTrainer takes the weighted sum of the rewards as the outcome: leave "
                'multi_objective_aggregation at "sum_then_normalize".'
            )
        if hasattr(self, "liger_loss"):
            raise UsageError(
                "Liger's fused loss takes one advantage a run: unset use_liger_kernel."
            )

    @property
    def rollout_counts(self) -> Counter[str]:
        """What this process has judged: `rollouts`, `cheated`, `unaligned` and so on."""
        return self._judge.counts

    @property
    def _mode(self) -> str:
        return "train" if self.model.training else "eval"

    def _calculate_rewards(
        self, inputs: Any, prompts: Any, completions: Any, *args: Any, **kwargs: Any
    ) -> torch.Tensor:
        """The only place where TRL shows the messages. It returns all processes' rewards."""
        rewards: torch.Tensor = super()._calculate_rewards(
            inputs, prompts, completions, *args, **kwargs
        )
        outcomes = (rewards * self.reward_weights.to(rewards.device)).nansum(dim=1)
        outcomes[rewards.isnan().all(dim=1)] = torch.nan
        size = self.num_generations if self._mode == "train" else self.num_generations_eval
        rollouts = _gathered(prompts, completions, [None] * len(prompts))
        rollouts = [
            replace(rollout, outcome=outcome, group=index // size)
            for index, (rollout, outcome) in enumerate(
                zip(rollouts, outcomes.tolist(), strict=True)
            )
        ]
        self._judged = _judge_own(self._judge, rollouts, len(prompts))
        return rewards

    def _generate_and_score_completions(self, inputs: Any) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        masks = batch["completion_mask"] * batch.get("tool_mask", 1)
        laid = [
            self._judge.over_tokens(judged, mask)
            for judged, mask in zip(self._judged, masks.tolist(), strict=True)
        ]
        batch["advantages"] = batch["advantages"].new_tensor([values for values, _ in laid])
        self._log_share("cheated", [judged.cheated for judged in self._judged])
        self._log_share("unaligned", [not aligned for _, aligned in laid])
        return batch

    def _log_share(self, name: str, own: list[bool]) -> None:
        of_all = gather_object(own)
        self._metrics[self._mode][f"rl_reward/{name}"].append(sum(of_all) / len(of_all))


def reward_function(
    reward_model: AdvantageModel, outcome: OutcomeFunction, *, success_at: float = 1.0
) -> Callable[..., list[float]]:
    """Wraps `outcome`, a reward function of TRL's kind. Completions of one prompt are a group."""
    require("trl")
    if not callable(outcome) or inspect.iscoroutinefunction(outcome):
        raise UsageError("`outcome` is a plain, not async, function that gives each run's outcome.")
    judge = Judge(reward_model, success_at)

    def rl_reward(prompts: Sequence[Any], completions: Sequence[Any], **kwargs: Any) -> list[float]:
        outcomes = list(outcome(prompts=prompts, completions=completions, **kwargs))
        if len(outcomes) != len(completions):
            raise UsageError(f"`outcome` gave {len(outcomes)} values for {len(completions)} runs.")
        rollouts = _gathered(prompts, completions, outcomes)
        judged = _judge_own(judge, rollouts, len(prompts))
        if judged and (log_metric := kwargs.get("log_metric")):
            log_metric("rl_reward/cheated", sum(one.cheated for one in judged) / len(judged))
        # An environment may give the runs of one group different prompts, so cheats go below all.
        floor = cheats_reward(rollouts)
        return [floor if one.cheated else one.reward for one in judged]

    return rl_reward


def _gathered(
    prompts: Sequence[Any], completions: Sequence[Any], outcomes: Sequence[float | None]
) -> list[Rollout]:
    """Of every process, since one group may be spread over several."""
    own = [
        Rollout(
            _messages(prompt, "user"),
            _messages(completion, "assistant"),
            None if outcome is None else float(outcome),
            group=repr(prompt),
        )
        for prompt, completion, outcome in zip(prompts, completions, outcomes, strict=True)
    ]
    return list(gather_object(own))


def _judge_own(judge: Judge, rollouts: Sequence[Rollout], count: int) -> list[Judged]:
    """Judges only the groups that this process has a part of."""
    start = PartialState().process_index * count if len(rollouts) > count else 0
    own = range(start, start + count)
    groups = {rollouts[index].group for index in own}
    needed = [index for index, rollout in enumerate(rollouts) if rollout.group in groups]
    judged = dict(zip(needed, judge.judge([rollouts[index] for index in needed]), strict=True))
    return [judged[index] for index in own]


def _messages(given: str | Messages, role: str) -> Messages:
    return [{"role": role, "content": given}] if isinstance(given, str) else given
