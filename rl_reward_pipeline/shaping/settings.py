"""The `[shaping]` section. Keys that NeMo-RL has keep its names, defaults and loose types."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rl_reward_pipeline.core.settings import Settings

Mode = Literal["careful", "nemo"]
_CAREFUL_ONLY = ("penalty_floor", "length_floor", "length_of", "think_opened_by", "answer_required")


class TokenIds(Settings):
    unwanted: tuple[int, ...] | None = Field(None, description="Ids that must not be sampled.")
    think_open: int | None = Field(None, description="The id of the opening think tag.")
    think_close: int | None = Field(None, description="The id of the closing think tag.")


class RewardPenalties(Settings):
    penalize_duplicated_reasoning: bool = Field(False, description="An answer copies reasoning.")
    penalize_empty_final_answer: bool = Field(False, description="The final answer is blank.")
    penalize_unwanted_tokens: bool = Field(False, description="An unwanted id was sampled.")
    penalize_malformed_think_tag: bool = Field(False, description="A think tag is out of place.")
    token_ids: TokenIds | None = Field(None, description="The ids that the last two look for.")

    @property
    def unwanted(self) -> tuple[int, ...]:
        """The ids in force: sorted, without repeats, and none while their penalty is off."""
        listed = self.token_ids.unwanted if self.token_ids else None
        return tuple(sorted(set(listed))) if listed and self.penalize_unwanted_tokens else ()

    @property
    def think_ids(self) -> tuple[int, int] | None:
        ids = self.token_ids
        if ids is None or ids.think_open is None or ids.think_close is None:
            return None
        return ids.think_open, ids.think_close

    @model_validator(mode="after")
    def _has_its_ids(self) -> Self:
        if self.penalize_unwanted_tokens and not self.unwanted:
            raise ValueError("penalize_unwanted_tokens needs token_ids.unwanted, such as [2]")
        return self


class EffortLevels(Settings):
    low_weight: float = Field(0.0, description="The most that brevity adds, as a share. 0 is off.")
    low_penalty: float = Field(1.0, description="Scales what is taken off past `low_ub`.")
    low_ub: int = Field(64000, description="The length, in tokens, that neither gains nor loses.")
    low_string: str = Field("", description="Marks a prompt as asking for low effort.")

    @property
    def enabled(self) -> bool:
        return self.low_weight > 0 and bool(self.low_string)


class ShapingSettings(Settings):
    operational = frozenset({"full_results"})

    mode: Mode = Field(
        "careful", description="`nemo` keeps NeMo-RL's quirks; `careful` mends them."
    )
    reward_penalties: RewardPenalties = Field(default_factory=RewardPenalties)
    effort_levels: EffortLevels = Field(default_factory=EffortLevels)
    thinking_tags: tuple[str, ...] = Field(
        ("<think>", "</think>"), min_length=2, description="The opening and the closing tag."
    )
    invalid_tool_call_patterns: tuple[str, ...] = Field(
        ("<tool_call>", "</tool_call>", "<function_call>", "</function_call>"),
        description="Text that marks a tool call written as prose.",
    )
    invalid_tool_call_advantage: float | None = Field(
        None, description="Replaces the advantage of a step that wrote a call as prose."
    )
    malformed_thinking_advantage: float | None = Field(
        None, description="Replaces the advantage of a step with a think tag out of place."
    )
    penalty_floor: float = Field(0.0, description="A penalty lowers the outcome to this.")
    length_floor: float | None = Field(None, description="Length lowers no outcome below this.")
    length_of: Literal["last_call", "episode"] = Field(
        "last_call", description="Whose sampled tokens make a run's length."
    )
    think_opened_by: Literal["prompt", "model", "either"] = Field(
        "either", description="Who may write the opening think tag."
    )
    answer_required: tuple[str, ...] = Field(
        (), description="Agents for which ending on a tool's result is an empty answer."
    )
    full_results: bool = Field(False, description="Write each run's full result to a table.")

    @property
    def careful(self) -> bool:
        return self.mode == "careful"

    @property
    def enabled(self) -> bool:
        flags = self.reward_penalties.model_dump(exclude={"token_ids"}).values()
        return any(flags) or self.effort_levels.enabled or self.fixes_advantages

    @property
    def fixes_advantages(self) -> bool:
        constants = (self.invalid_tool_call_advantage, self.malformed_thinking_advantage)
        return constants != (None, None)

    @model_validator(mode="before")
    @classmethod
    def _ignore_unknown_keys_as_nemo_does(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("mode") != "nemo":
            return given
        given = _known_keys_in(given, "reward_penalties", RewardPenalties)
        given = _known_keys_in(given, "effort_levels", EffortLevels)
        if isinstance(penalties := given.get("reward_penalties"), dict):
            given["reward_penalties"] = _known_keys_in(penalties, "token_ids", TokenIds)
        return given

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        penalties, effort = self.reward_penalties, self.effort_levels
        ids = penalties.token_ids or TokenIds()
        one_id = (ids.think_open is None) != (ids.think_close is None)
        if penalties.penalize_malformed_think_tag and one_id:
            raise ValueError("set both token_ids.think_open and token_ids.think_close, or neither")
        if not all((*self.thinking_tags, *self.invalid_tool_call_patterns)):
            raise ValueError("thinking_tags and invalid_tool_call_patterns cannot hold empty text")
        if not self.careful:
            if ignored := self.model_dump(include=set(_CAREFUL_ONLY), exclude_defaults=True):
                raise ValueError(f'mode "nemo" has no {", ".join(ignored)}; use mode "careful"')
        elif effort.low_ub <= 0:
            raise ValueError("effort_levels.low_ub must be above 0")
        elif min(effort.low_weight, effort.low_penalty) < 0:
            raise ValueError("effort_levels.low_weight and low_penalty must be 0 or more")
        return self


def _known_keys_in(table: dict[str, Any], key: str, section: type[Settings]) -> dict[str, Any]:
    if not isinstance(given := table.get(key), dict):
        return dict(table)
    return {**table, key: {name: given[name] for name in section.model_fields if name in given}}
