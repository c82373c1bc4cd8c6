"""What a retry should do with each step. Evidence outranks the score."""

from rl_reward_pipeline.core.facts.effects import Effect
from rl_reward_pipeline.core.facts.steps import operation_in
from rl_reward_pipeline.core.trajectory import RetryAdvice, Step
from rl_reward_pipeline.model.settings import RetrySettings


def retry_advice(step: Step, reward: float | None, settings: RetrySettings) -> RetryAdvice | None:
    """None for a step that does nothing, or about which nothing is known."""
    operation = operation_in(step)
    effect = operation.effect if operation else Effect()
    may_have_landed = step.status != "not_reached" or step.ran_before
    if may_have_landed and any(write.repeats_text for write in effect.writes):
        return "skip" if step.status == "ok" else "verify_first"
    if step.status in ("failed", "not_reached"):
        return "retry"
    if step.kind in ("message", "prose"):
        return None
    if reward is None:
        return "verify_first" if step.calls else None
    if reward > settings.skip_above and step.status == "ok" and not step.warnings:
        return "skip"
    # An edit, a booking or an INSERT that did not fail may have landed, and would land twice.
    repeatable = step.kind == "file_write" or not (step.kind == "search_replace" or effect.changes)
    return "retry" if reward < settings.retry_below and repeatable else "verify_first"
