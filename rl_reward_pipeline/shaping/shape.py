"""Shaping a trajectory of any format."""

from dataclasses import replace
from math import isfinite

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.shaping.checks import RewardChecks, check_rollout
from rl_reward_pipeline.shaping.items import (
    model_turns,
    output_items,
    rollout_of,
    written_in,
)
from rl_reward_pipeline.shaping.outcome import EFFORT, Shaping, finalize
from rl_reward_pipeline.shaping.penalties import enabled_penalties
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.think_tags import Turn, is_malformed, message_flags
from rl_reward_pipeline.shaping.tokens import Tokens

THINK_TAG_IDS = "think_tag_ids"  # the part of the think-tag rule that needs token ids


def shape(run: Trajectory, settings: ShapingSettings) -> Shaping:
    """Never fails: a run that cannot be shaped keeps its outcome, and `notes` says why."""
    if run.outcome is None or not settings.enabled:
        return Shaping(run.outcome, run.outcome, run.outcome)
    tokens = Tokens.of(run.reached_steps)
    checks, notes = None, []
    try:
        checks = _checks(run, tokens, settings)
    except DataError as error:
        notes.append(str(error))
    try:
        shaping = finalize(run.outcome, checks, tokens, settings)
    except DataError as error:
        return _unshaped(run.outcome, settings, notes[0] if notes else str(error))
    if not isfinite(shaping.shaped or 0.0):
        return _unshaped(run.outcome, settings, "the shaped outcome is not a finite number")
    penalties = settings.reward_penalties
    if penalties.penalize_malformed_think_tag and penalties.think_ids and not tokens.complete:
        shaping = replace(shaping, not_evaluated=(*shaping.not_evaluated, THINK_TAG_IDS))
    return replace(shaping, notes=(*shaping.notes, *notes))


def with_shaping(run: Trajectory, shaping: Shaping) -> Trajectory:
    """The run as models must learn from it: a success that drew a penalty is a failure."""
    if shaping.fired and run.label == "success":
        reason = f"penalized for {', '.join(shaping.fired)}".replace("_", " ")
        run = replace(run, label="failure", label_reason=reason)
    return replace(run, shaped_outcome=shaping.final)


def constant_advantage(step: Step, settings: ShapingSettings) -> float | None:
    """The configured advantage of a step that is badly formed, else None."""
    for_call = settings.invalid_tool_call_advantage
    for_thinking = settings.malformed_thinking_advantage
    if (for_call is None and for_thinking is None) or step.status == "not_reached":
        return None
    flags = message_flags(written_in(step)[-1], settings)
    if flags.invalid_tool_call and for_call is not None:
        return for_call
    return for_thinking if flags.malformed_thinking else None


def _checks(run: Trajectory, tokens: Tokens, settings: ShapingSettings) -> RewardChecks:
    rollout = rollout_of(run)
    checks = check_rollout(rollout, settings, run.agent)
    if not settings.reward_penalties.penalize_malformed_think_tag:
        return checks
    if run.rollout:
        written = model_turns(output_items(rollout, careful=settings.careful) or [])
    else:
        written = [written_in(step) for step in run.reached_steps]
    turns = [Turn.of(items, settings) for items in written]
    if tokens.complete:
        turns += [Turn("", False, *call) for call in tokens.calls()]
    return replace(checks, malformed_think_tag=any(is_malformed(t, settings) for t in turns))


def _unshaped(outcome: float, settings: ShapingSettings, cause: str) -> Shaping:
    rules = [penalty.name for penalty in enabled_penalties(settings.reward_penalties)]
    rules += [EFFORT] if settings.effort_levels.enabled else []
    return Shaping(outcome, outcome, outcome, not_evaluated=tuple(rules), notes=(cause,))
