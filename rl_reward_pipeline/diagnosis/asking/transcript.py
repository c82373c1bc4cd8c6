"""A failed run as a model is shown it, with what a passing attempt did otherwise.

What is cut depends on the run alone, never on the signals' blame: where they are wrong, the model
must still see the cause.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.trajectory import Step, Task, Trajectory
from rl_reward_pipeline.diagnosis.asking.passages import Passage, fitted, size_of, unescaped

# Causes lie in what the agent wrote, above all in changes, and are judged against the request.
_REQUEST, _RULES, _CHANGE, _WORDS, _THINKING, _RESULT = 24, 12, 6, 2, 1, 1
_AT_AN_END = 3  # this many steps at each end count double: the approach, and the answer
_USEFUL_WIDTH = 60  # rather than cut below this, leave whole steps out
_LEAST_REPEAT = 120  # characters
_PASSING_SHARE = 0.2
_PASSING_STEPS = 12
_LEAST_PASSING_BYTES = 2000
_PARTS = {
    "call": "call of",
    "thinking": "thinking of",
    "result": "result of",
    "tool": "result of",
    "user": "user's reply to",
    "system": "system's reply to",
}


def transcript(run: Trajectory, task: Task, room: int) -> tuple[str, int]:
    """At most `room` bytes, and how many characters of the run are not in them."""
    facts = facts_of(run)
    ends = {step.index for step in (*facts[:_AT_AN_END], *facts[-_AT_AN_END:])}
    steps = {step.index: _passages(step, 2 if step.index in ends else 1) for step in facts}
    context = _context(run)
    ending = [Passage.of("end: the run failed", run.error or "", _CHANGE)]
    whole = size_of([*context, *(part for step in steps.values() for part in step)])
    share = max(_PASSING_SHARE * whole, _LEAST_PASSING_BYTES)
    passing = _passing_attempt(facts, task, int(min(share, _PASSING_SHARE * room)))
    room -= len(passing.encode())

    def around(kept: Collection[int]) -> list[Passage]:
        return [*context, *_without_repeats(_with_gaps(steps, kept)), *ending]

    def least_size(count: int) -> int:
        return size_of(around(set(ranked[:count])), _USEFUL_WIDTH)

    ranked, count = _by_importance(facts, ends), len(facts)
    if least_size(count) > room:
        count = max(1, bisect_right(range(1, count), room, key=least_size))
    text, cut = fitted(around(set(ranked[:count])), room)
    cut += sum(len(part.text.decode()) for index in ranked[count:] for part in steps[index])
    return text + passing, cut


def _context(run: Trajectory) -> list[Passage]:
    """One passage for each role, so that a long history can be cut like any other text."""
    rules = "\n\n".join(one.content for one in run.context if one.role in ("system", "developer"))
    request = "\n\n".join(
        one.content if one.role == "user" else f"({one.role}) {one.content}"
        for one in run.context
        if one.role not in ("system", "developer")
    )
    parts = (("system prompt", rules, _RULES), ("task", request, _REQUEST))
    return [Passage.of(*part) for part in parts if part[1]]


def _passages(facts: StepFacts, scale: float) -> list[Passage]:
    step = facts.logged
    heading = f"step {facts.index}" + (f": {step.agent}" if step.agent else "")
    own = scale * (_CHANGE if facts.changes else _WORDS)
    result = scale * _RESULT * (2 if facts.failed else 1)
    parts = [Passage.of(heading, step.text, scale * _WORDS if step.calls else own)]
    if step.reasoning:
        parts.append(Passage.of("thinking", step.reasoning, scale * _THINKING))
    for call in step.calls:
        parts.append(Passage.of(f"call: {call.name}", unescaped(call.arguments), own))
        if call.result is not None:
            label = "result, failed" if call.failed else "result"
            parts.append(Passage.of(label, unescaped(call.result), result))
    for reply in step.replies:
        weight = scale * _CHANGE if facts.reply and reply.role != "tool" else result
        # Some harnesses return a program's output in the user's turn.
        is_result = reply.role == "user" and step.result is None and facts.result is not None
        label = ("result, failed" if facts.failed else "result") if is_result else reply.role
        parts.append(Passage.of(label, unescaped(reply.content), weight))
    if facts.failed and not (step.calls or step.replies):
        parts.append(Passage.of("this step failed"))
    return parts if len(parts) <= 40 else [parts[0], _joined(parts[1:])]


def _joined(parts: Sequence[Passage]) -> Passage:
    """The markers of hundreds of parallel calls would fill the room by themselves."""
    text = b"\n".join(part.marker.encode() + part.text for part in parts)
    return Passage("", text, sum(part.weight for part in parts[:10]))


def _by_importance(facts: Sequence[StepFacts], ends: Collection[int]) -> list[int]:
    """The ends, first changes to each thing, other changes, first failures, and what is new."""
    seen: set[object] = set()
    rank = {}
    for step in facts:
        touched = {write.path for write in step.writes} or {step.key}
        new = not touched <= seen
        seen |= touched
        rank[step.index] = (
            step.index in ends,
            new and step.changes,
            new,
            step.changes,
            step.failed,
        )
    return sorted(rank, key=lambda index: rank[index], reverse=True)


def _with_gaps(
    steps: Mapping[int, Sequence[Passage]], kept: Collection[int]
) -> Iterator[tuple[int, Passage]]:
    gap: list[int] = []
    for index, passages in (*steps.items(), (-1, ())):
        if index >= 0 and index not in kept:
            gap.append(index)
            continue
        if gap:
            yield gap[0], Passage.of(f"steps {gap[0]} to {gap[-1]} cut")
            gap = []
        yield from ((index, passage) for passage in passages)


def _without_repeats(passages: Iterator[tuple[int, Passage]]) -> Iterator[Passage]:
    first_seen: dict[bytes, tuple[int, str]] = {}
    for index, passage in passages:
        first, marker = first_seen.setdefault(passage.text, (index, passage.marker))
        if first == index or len(passage.text) < _LEAST_REPEAT:
            yield passage
        else:
            earlier = f"the {_part_under(marker)} step {first}"
            yield Passage(f"{passage.marker}⟦the same text as {earlier}⟧\n", b"", 1)


def _part_under(marker: str) -> str:
    label = marker[1:].split("⟧")[0].split(":")[0].split(",")[0]
    return _PARTS.get(label, "message of")


def _passing_attempt(failed: Sequence[StepFacts], task: Task, room: int) -> str:
    """Of the passing attempt most like this one: its last changes that differ, and its ending."""
    attempts = [facts for run in task if run.succeeded and (facts := facts_of(run))]
    if not attempts:
        return ""
    done = {step.key for step in failed}
    closest = max(attempts, key=lambda steps: len(done & {step.key for step in steps}))
    changes = [step for step in closest[:-2] if step.changes and step.key not in done]
    own = {step.key for step in closest}
    extra = [str(step.index) for step in failed if step.changes and step.key not in own]
    parts = [Passage.of("another attempt passed; what it did otherwise, and how it ended")]
    parts += [
        Passage.of("it did", _action(step.logged), _CHANGE if step.changes else _WORDS)
        for step in (*changes[-min(_PASSING_STEPS, max(1, room // 400)) :], *closest[-2:])
    ]
    if 0 < len(extra) <= 4:  # more only says that the two are written differently
        parts.append(Passage.of(f"it did not make the changes of step {', '.join(extra)}"))
    return fitted(parts, room)[0]


def _action(step: Step) -> str:
    return "\n".join(f"{call.name} {unescaped(call.arguments)}" for call in step.calls) or step.text
