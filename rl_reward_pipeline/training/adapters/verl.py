"""For verl: its PPO trainers, with an advantage for each step."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.training.adapters.rollouts import AdvantageModel, Judge, Rollout, spans_of
from rl_reward_pipeline.training.adapters.versions import require
from rl_reward_pipeline.training.settings import CallSyntax

__all__ = ["register_trainers"]

_MODES = ("sync", "colocate_async", "separate_async")
# `loss_mask` is the rollout's own: rejection sampling may since have cut holes in `response_mask`.
_FIELDS = ("raw_prompt", "responses", "loss_mask", "response_mask", "rm_scores")
_ROLE_NAMES = re.compile(r"\A\s*(?:user|tool)\n|\nassistant\n(?:<think>\s*(?:</think>)?)?\s*\Z")


def register_trainers(reward_model: AdvantageModel, *, success_at: float = 1.0) -> None:
    """Adds `rl_reward_sync`, `rl_reward_colocate_async` and `rl_reward_separate_async`.

    Call it in a module that VERL_USE_EXTERNAL_MODULES names, and set `trainer.v1.trainer_mode`.
    """
    require("verl")
    from verl.trainer.ppo.v1 import get_trainer_cls, register_trainer

    for mode in _MODES:
        settings = {"plain_mode": mode, "judge": Judge(reward_model, success_at)}
        base = get_trainer_cls(mode)
        trainer = type(f"Step{base.__name__}", (_StepAdvantages, base), settings)
        register_trainer(f"rl_reward_{mode}")(trainer)


class _StepAdvantages:
    """Mixed into one of verl's trainers."""

    plain_mode: str
    judge: Judge
    tokenizer: Any

    def __init__(self, config: Any) -> None:
        if config.algorithm.use_kl_in_reward:
            raise UsageError(
                "Step advantages would drop algorithm.use_kl_in_reward. "
                "Use actor_rollout_ref.actor.use_kl_loss instead."
            )
        syntax = config.actor_rollout_ref.rollout.multi_turn.format
        if syntax not in get_args(CallSyntax):
            Progress().warn(
                f"Calls in the format {syntax} are read as plain text, so cheating that only "
                "shows in a call is missed."
            )
        # verl takes any mode that is not named "sync" for an asynchronous one.
        config.trainer.v1.trainer_mode = self.plain_mode
        super().__init__(config)  # type: ignore[call-arg]

    def _compute_advantage(self, batch: Any, metrics: dict[str, Any]) -> Any:
        """verl's own runs first, for its corrections of off-policy rollouts."""
        import torch
        import transfer_queue as tq
        from tensordict import TensorDict

        batch = super()._compute_advantage(batch, metrics)  # type: ignore[misc]
        place = {"keys": batch.keys, "partition_id": batch.partition_id}
        data = tq.kv_batch_get(**place, select_fields=list(_FIELDS))
        columns = [map(_plain, data[name]) for name in _FIELDS]
        rows = [dict(zip(_FIELDS, row, strict=True)) for row in zip(*columns, strict=True)]
        real = {
            key: row
            for key, row, tag in zip(batch.keys, rows, batch.tags, strict=True)
            if not tag.get("is_padding")
        }
        found = self._advantages(real, metrics)
        values = [
            torch.tensor(found.get(key, 0.0)) * torch.tensor(row["response_mask"])
            for key, row in zip(batch.keys, rows, strict=True)
        ]
        advantages = torch.nested.as_nested_tensor(values, layout=torch.jagged)
        return tq.kv_batch_put(**place, fields=TensorDict({"advantages": advantages}, len(rows)))

    def _advantages(
        self, rows: dict[str, dict[str, Any]], metrics: dict[str, Any]
    ) -> dict[str, list[float]]:
        """By key, which is `prompt_attempt_part`. An agent loop may give an attempt in parts."""
        attempts = defaultdict(list)
        for key in sorted(rows, key=lambda key: int(key.rsplit("_", 1)[1])):
            attempts[tuple(key.rsplit("_", 2)[:2])].append(key)
        rollouts = [
            _rollout([rows[key] for key in keys], prompt, self._decode)
            for (prompt, _), keys in attempts.items()
        ]
        found: dict[str, list[float]] = {}
        cheated = unaligned = 0
        for keys, judged in zip(attempts.values(), self.judge.judge(rollouts), strict=True):
            # What came back between two parts is in neither's response, so steps would be misread.
            usable = judged if len(keys) == 1 else replace(judged, step_advantages=None)
            laid = [self.judge.over_tokens(usable, rows[key]["loss_mask"]) for key in keys]
            found.update(zip(keys, (values for values, _ in laid), strict=True))
            cheated += judged.cheated
            unaligned += not all(aligned for _, aligned in laid)
        metrics["rl_reward/cheated"] = cheated / max(1, len(attempts))
        metrics["rl_reward/unaligned"] = unaligned / max(1, len(attempts))
        return found

    def _decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _rollout(
    parts: Sequence[dict[str, Any]], group: str, decode: Callable[[Sequence[int]], str]
) -> Rollout:
    turns = [
        turn for part in parts for turn in _turns(part["responses"], part["loss_mask"], decode)
    ]
    return Rollout(parts[0]["raw_prompt"], turns, sum(parts[-1]["rm_scores"]), group)


def _turns(
    ids: Sequence[int], mask: Sequence[int], decode: Callable[[Sequence[int]], str]
) -> Iterator[dict[str, str]]:
    """verl keeps no messages, only tokens. Our reader finds the calls and results in their text."""
    spans = spans_of(mask)
    for span, end in zip(spans, [*(later.start for later in spans[1:]), len(ids)], strict=False):
        thought, _, words = decode(ids[span.start : span.stop]).rpartition("</think>")
        yield {"role": "assistant", "content": words, "reasoning_content": thought}
        if answer := _ROLE_NAMES.sub("", decode(ids[span.stop : end])).strip():
            yield {"role": "user", "content": answer}
