"""The record of the settings that outcomes were shaped under, and how two records differ."""

from dataclasses import dataclass
from typing import Any

from rl_reward_pipeline.core.errors import DataError, RewardPipelineError
from rl_reward_pipeline.shaping.penalties import CAPTURE_PENALTIES, THINK_TAG, enabled_penalties
from rl_reward_pipeline.shaping.settings import (
    EffortLevels,
    RewardPenalties,
    ShapingSettings,
)

RECORD_NAME = "rl-reward-shaping"
RECORD_VERSION = 1


class SettingsChanged(RewardPipelineError):
    """Stored rewards were made under other settings than the configured ones."""

    def __init__(self, differences: list[str]) -> None:
        super().__init__(
            f"the stored rewards were made under other shaping settings ({', '.join(differences)} "
            "changed); `rl-reward run` rescores them"
        )
        self.differences = differences


@dataclass(frozen=True, slots=True)
class CaptureSettings:
    """NeMo-RL's version-1 record: only what changes a reward, in a fixed order."""

    enabled_penalties: tuple[str, ...]
    unwanted_tokens: tuple[int, ...]
    effort: EffortLevels | None

    @classmethod
    def from_configs(cls, penalties: RewardPenalties, effort: EffortLevels) -> "CaptureSettings":
        if penalties.penalize_malformed_think_tag:
            raise DataError(f"NeMo-RL's version-1 record cannot hold {THINK_TAG.flag}")
        flags = tuple(penalty.flag for penalty in enabled_penalties(penalties))
        return cls(flags, penalties.unwanted, effort if effort.enabled else None)

    @classmethod
    def from_state(cls, state: object) -> "CaptureSettings":
        if not isinstance(state, dict) or set(state) != {"version", "penalties", "effort"}:
            raise DataError("a settings record has exactly `version`, `penalties` and `effort`")
        if type(state["version"]) is not int or state["version"] != 1:
            raise DataError(f"a settings record of version {state['version']!r} cannot be read")
        effort = {} if state["effort"] is None else state["effort"]
        settings = ShapingSettings.model_validate(
            {"mode": "nemo", "reward_penalties": state["penalties"], "effort_levels": effort}
        )
        return cls.from_configs(settings.reward_penalties, settings.effort_levels)

    def to_state(self) -> dict[str, Any]:
        penalties: dict[str, Any] = dict.fromkeys(self.enabled_penalties, True)
        if self.unwanted_tokens:
            penalties["token_ids"] = {"unwanted": list(self.unwanted_tokens)}
        effort = self.effort.model_dump() if self.effort else None
        return {"version": 1, "penalties": penalties, "effort": effort}

    def differences(self, other: "CaptureSettings") -> list[str]:
        switched = set(self.enabled_penalties) ^ set(other.enabled_penalties)
        names = [f"penalties.{p.flag}" for p in CAPTURE_PENALTIES if p.flag in switched]
        if self.unwanted_tokens != other.unwanted_tokens:
            names.append("penalties.token_ids.unwanted")
        if self.effort and other.effort:
            names += [
                f"effort.{k}" for k, value in self.effort if value != getattr(other.effort, k)
            ]
        elif self.effort or other.effort:
            names.append("effort.enabled")
        return names


def settings_record(settings: ShapingSettings) -> dict[str, Any]:
    """Our record: NeMo-RL's, and beside it whatever else is not at its default."""
    if not settings.enabled:
        settings = ShapingSettings()
    penalties = settings.reward_penalties
    capture = CaptureSettings.from_configs(
        penalties.model_copy(update={THINK_TAG.flag: False}), settings.effort_levels
    )
    elsewhere = {"reward_penalties", "effort_levels", *settings.operational}
    options = settings.model_dump(mode="json", exclude=elsewhere, exclude_defaults=True)
    if penalties.penalize_malformed_think_tag:
        options[f"penalties.{THINK_TAG.flag}"] = True
        for name, token in zip(("open", "close"), penalties.think_ids or (), strict=False):
            options[f"penalties.token_ids.think_{name}"] = token
    return {
        "record": RECORD_NAME,
        "version": RECORD_VERSION,
        "capture": capture.to_state(),
        "options": options,
    }


def record_differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """The name of every field that differs."""
    if envelope := [key for key in ("record", "version") if saved.get(key) != current[key]]:
        return envelope
    captures = [CaptureSettings.from_state(record["capture"]) for record in (saved, current)]
    before, now = saved["options"], current["options"]
    options = [name for name in sorted({*before, *now}) if before.get(name) != now.get(name)]
    return captures[0].differences(captures[1]) + options


def require_compatible(saved: dict[str, Any], current: dict[str, Any]) -> None:
    if differences := record_differences(saved, current):
        raise SettingsChanged(differences)
