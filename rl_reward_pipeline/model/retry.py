"""What a retry should do with each step. Evidence outranks the score."""

from rl_reward_pipeline.core.trajectory import RAN_BEFORE, REPEATS_TEXT, WARNINGS, RetryAdvice, Step
from rl_reward_pipeline.model.settings import RetrySettings
from rl_reward_pipeline.scorers.moves import makes_change


def retry_advice(step: Step, reward: float | None, settings: RetrySettings) -> RetryAdvice | None:
    """None for a step that does nothing, or about which nothing is known."""
    may_have_landed = step.status != "not_reached" or step.details.get(RAN_BEFORE)
    if step.details.get(REPEATS_TEXT) and may_have_landed:
        return "skip" if step.status == "ok" else "verify_first"
    if step.status in ("failed", "not_reached"):
        return "retry"
    if step.kind in ("message", "prose"):
        return None
    if reward is None:
        return "verify_first" if step.calls else None
    if reward > settings.skip_above and step.status == "ok" and not step.details.get(WARNINGS):
        return "skip"
    return "retry" if reward < settings.retry_below and _is_repeatable(step) else "verify_first"


def _is_repeatable(step: Step) -> bool:
    """An edit, a booking or an INSERT that did not fail may have landed, and would land twice."""
    return step.kind == "file_write" or not (step.kind == "search_replace" or makes_change(step))
