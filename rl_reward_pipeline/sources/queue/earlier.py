"""What a row's earlier attempts did with each step, which a retry must not do again."""

from collections import defaultdict, deque
from collections.abc import Sequence

from rl_reward_pipeline.core.facts.landing import may_have_landed
from rl_reward_pipeline.core.facts.steps import operation_in
from rl_reward_pipeline.core.trajectory import Landing, Step, replace_in_step

_BY_CERTAINTY: tuple[Landing, ...] = ("no", "maybe", "yes")


def landing(step: Step) -> Landing:
    """Whether the step has taken effect by the end of its attempt."""
    operation = operation_in(step)
    if operation is None or not operation.effect.may_change:
        return "no"
    if step.status == "ok" and not step.warnings:
        return "yes"
    # The executor has reported such edits as failed after it applied them.
    repeats = step.status == "failed" and any(w.repeats_text for w in operation.effect.writes)
    return surest(step.landed_earlier, "maybe" if repeats or may_have_landed(step) else "no")


def surest(*landings: Landing) -> Landing:
    return max(landings, key=_BY_CERTAINTY.index)


def after_attempt(steps: Sequence[Step], earlier: Sequence[Step]) -> tuple[Step, ...]:
    """The steps, marked with how the same calls fared in an earlier attempt."""
    fared: dict[tuple[str, ...], deque[Landing]] = defaultdict(deque)
    for step in earlier:
        fared[_calls(step)].append(landing(step))
    found = [same.popleft() if (same := fared[_calls(step)]) else None for step in steps]
    # A new step may be the rewording of one that is gone, and that took effect.
    gone = {one for left in fared.values() for one in left}
    unmatched: Landing = "maybe" if not earlier or gone - {"no"} else "no"
    return tuple(marked(step, was or unmatched) for step, was in zip(steps, found, strict=True))


def marked(step: Step, landed: Landing) -> Step:
    return replace_in_step(step, landed_earlier=surest(step.landed_earlier, landed))


def _calls(step: Step) -> tuple[str, ...]:
    return tuple(f"{call.name} {call.arguments}" for call in step.calls)
