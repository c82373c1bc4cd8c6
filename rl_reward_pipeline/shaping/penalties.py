"""The penalties, under the names that NeMo-RL gives their counts, flags and rates."""

from dataclasses import dataclass

from rl_reward_pipeline.shaping.settings import RewardPenalties


@dataclass(frozen=True, slots=True)
class Penalty:
    name: str
    flag: str
    metric: str
    text_based: bool


DUPLICATED = Penalty(
    "duplicated_reasoning",
    "penalize_duplicated_reasoning",
    "reasoning_equal_to_final_answer_rate",
    text_based=True,
)
EMPTY = Penalty(
    "empty_final_answer", "penalize_empty_final_answer", "empty_final_answer_rate", text_based=True
)
UNWANTED = Penalty(
    "unwanted_token", "penalize_unwanted_tokens", "unwanted_token_rate", text_based=False
)
THINK_TAG = Penalty(
    "malformed_think_tag",
    "penalize_malformed_think_tag",
    "malformed_think_tag_rate",
    text_based=False,
)

CAPTURE_PENALTIES = (DUPLICATED, EMPTY, UNWANTED)  # those that NeMo-RL's own record can hold
PENALTIES = (*CAPTURE_PENALTIES, THINK_TAG)


def enabled_penalties(config: RewardPenalties) -> list[Penalty]:
    return [penalty for penalty in PENALTIES if getattr(config, penalty.flag)]
