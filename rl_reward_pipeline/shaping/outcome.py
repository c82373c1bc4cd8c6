"""The arithmetic: effort shaping first, then the penalties."""

from dataclasses import dataclass
from typing import NamedTuple

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.shaping.checks import RewardChecks
from rl_reward_pipeline.shaping.penalties import UNWANTED, Penalty, enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.tokens import Tokens, has_unwanted_tokens

EFFORT = "effort"


@dataclass(frozen=True, slots=True)
class Shaping:
    """What shaping made of one run's outcome. The three outcomes are None where it had none."""

    raw: float | None
    shaped: float | None  # after effort shaping
    final: float | None  # after the penalties too
    fired: tuple[str, ...] = ()
    not_evaluated: tuple[str, ...] = ()  # rules that are on but lacked their input
    length: int | None = None  # in tokens; set where effort shaping is on
    length_reward: float | None = None  # set where the prompt asked for low effort
    notes: tuple[str, ...] = ()  # seen, but no penalty by itself


class EffortReward(NamedTuple):
    reward: float
    length_reward: float


def shape_effort(reward: float, length: int, settings: ShapingSettings) -> EffortReward:
    """Brevity multiplies the reward by up to 2; length past `low_ub` is subtracted."""
    effort = settings.effort_levels
    if effort.low_ub == 0:
        raise DataError("effort_levels.low_ub is 0")
    gain = min(1.0, effort.low_weight * (1 - length / effort.low_ub))
    if gain >= 0:
        return EffortReward(
            reward if settings.careful and reward < 0 else reward * (1 + gain), gain
        )
    lowered = reward + effort.low_penalty * gain
    if settings.length_floor is not None:
        lowered = max(lowered, min(reward, settings.length_floor))
    return EffortReward(lowered, gain)


def finalize(
    reward: float, checks: RewardChecks | None, tokens: Tokens, settings: ShapingSettings
) -> Shaping:
    """Apply every rule that is on. `checks` is None where the text could not be checked."""
    penalties = enabled_penalties(settings.reward_penalties)
    effort_on = settings.effort_levels.enabled
    if checks is None and (effort_on or any(penalty.text_based for penalty in penalties)):
        raise DataError("missing_reward_checks: the run's text could not be checked")
    verdicts = {penalty.name: _verdict(penalty, checks, tokens, settings) for penalty in penalties}
    fired = tuple(name for name, verdict in verdicts.items() if verdict)
    lacking = [name for name, verdict in verdicts.items() if verdict is None]
    notes = [name for name in ("refusal", "ends_on_tool_result") if getattr(checks, name, False)]

    shaped, gain = reward, None
    length, estimated = _length(tokens, settings) if effort_on else (None, False)
    if effort_on and length is None:
        lacking.append(EFFORT)
    elif length is not None and checks and checks.low_effort:
        shaped, gain = shape_effort(reward, length, settings)
    if estimated:
        notes.append("estimated_length")

    penalized = min(shaped, settings.penalty_floor) if settings.careful else 0.0
    final = penalized if fired else shaped
    return Shaping(reward, shaped, final, fired, tuple(lacking), length, gain, tuple(notes))


def _verdict(
    penalty: Penalty, checks: RewardChecks | None, tokens: Tokens, settings: ShapingSettings
) -> bool | None:
    """Whether the penalty fires, or None where its input is missing."""
    if penalty is not UNWANTED:
        return None if checks is None or checks.no_response else getattr(checks, penalty.name)
    if settings.careful and not tokens.complete:
        return None
    sampled = (generation for _, generation in tokens.calls())
    found = has_unwanted_tokens(sampled, settings.reward_penalties.unwanted)
    return found if found or tokens.complete else None


def _length(tokens: Tokens, settings: ShapingSettings) -> tuple[int | None, bool]:
    """The length that effort is judged by, and whether it is an estimate."""
    spans = tokens.spans if settings.length_of == "episode" else tokens.spans[-1:]
    estimated = any(span.estimated for span in spans)
    if not spans and not settings.careful:
        raise DataError("the run has no model call to measure")
    if not spans or (estimated and not settings.careful):
        return None, False
    return sum(span.generated for span in spans), estimated
