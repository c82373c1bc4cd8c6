"""What a retry should do with each step. Evidence outranks the score."""

from rl_reward_pipeline.core.facts.landing import may_have_landed
from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import operation_in
from rl_reward_pipeline.core.trajectory import RetryAdvice, Step
from rl_reward_pipeline.model.settings import RetrySettings


def retry_advice(
    step: Step, reward: float | None, settings: RetrySettings, known: Operation | None = None
) -> RetryAdvice | None:
    """None for a step that only talks. `retry` is never said of one that may have taken effect.

    `known` is the step's operation, where the caller has it.
    """
    operation = known or operation_in(step)
    if operation is None:
        return "retry" if step.status in ("failed", "not_reached") else None
    effect = operation.effect
    if step.status == "not_reached":
        if effect.may_change and step.landed_earlier == "yes":
            return "skip"
    elif effect.writes and any(write.repeats_text for write in effect.writes):
        return "skip" if step.status == "ok" else "verify_first"
    if step.status in ("failed", "not_reached"):
        in_doubt = effect.may_change and (step.landed_earlier != "no" or may_have_landed(step))
        return "verify_first" if in_doubt else "retry"
    if reward is None:
        return "verify_first"
    if reward > settings.skip_above and step.status == "ok" and not step.warnings:
        return "skip"
    return "retry" if reward < settings.retry_below and not effect.may_change else "verify_first"
