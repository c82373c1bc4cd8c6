"""What a retry should do with each step. Evidence outranks the score."""

from rl_reward_pipeline.config.consumers import RetrySettings
from rl_reward_pipeline.trajectory import RetryAdvice, Step

WOULD_DUPLICATE = "would_duplicate"
"""In `Step.details`: this edit may have landed, and applying it again would repeat its text."""

WARNINGS = "warnings"
"""In `Step.details`: what a check found wrong with a step that reported success."""


def retry_advice(step: Step, reward: float | None, settings: RetrySettings) -> RetryAdvice | None:
    """None for a step that does nothing, or about which nothing is known."""
    if step.details.get(WOULD_DUPLICATE):
        return "skip" if step.status == "ok" else "verify_first"
    if step.status in ("failed", "not_reached"):
        return "retry"
    if step.kind in ("message", "prose"):
        return None
    if reward is None:
        return "verify_first" if step.calls else None
    if reward > settings.skip_above and step.status == "ok" and not step.details.get(WARNINGS):
        return "skip"
    # An edit that did not fail may be in its file already.
    if reward < settings.retry_below and step.kind != "search_replace":
        return "retry"
    return "verify_first"
