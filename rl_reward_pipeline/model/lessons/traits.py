"""What sets a step apart in its run. A trait's name is a hash, so a model holds no log text."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.scorers.kinds import step_kind

Traits = dict[str, float]
"""By name, how strongly a step has each."""

_HEAD, _TAIL = 1000, 300  # characters of a step's text


class Group(NamedTuple):
    spread: float  # the standard deviation of a weight before any label, in log-odds
    phrase: str
    min_tasks: int = 2  # what fewer tasks show is no trait of the domain


GROUPS = {
    "shipped": Group(0.35, ""),  # how far to trust what the step is given without labels
    "level": Group(3.0, ""),
    "clue": Group(0.3, "its signals"),
    "agent": Group(0.7, "its agent"),
    "tool": Group(0.7, "its tool"),
    "place": Group(0.3, "its place in the run"),
    "turn": Group(0.35, "which turn of its agent or tool it is"),
    "beside": Group(0.3, "the steps beside it"),
    "state": Group(0.4, "how it went"),
    "size": Group(0.2, "how much it wrote and read"),
    "opening": Group(1.0, "its wording", 3),
    "word": Group(1.5, "its wording", 3),
    "result": Group(1.0, "its result", 3),
}


@lru_cache(maxsize=2**16)
def trait(group: str, *what: str | int) -> str:
    return f"{group}:{zlib.crc32(ascii(what).encode()):08x}"


def group_of(name: str) -> str:
    return name.partition(":")[0]


SHIPPED, LEVEL = trait("shipped"), trait("level")


def traits_of(steps: Sequence[StepFacts]) -> list[Traits]:
    """For the steps of one run that were reached."""
    roles = [(step.logged.agent or "", step_kind(step.logged)) for step in steps]
    turns, taken, found = Counter(roles), Counter[tuple[str, str]](), []
    for at, (step, role, sizes) in enumerate(zip(steps, roles, _sizes(steps), strict=True)):
        marks = [
            trait("agent", role[0]),
            trait("tool", role[1]),
            trait("tool", "kind", step.logged.kind),
            trait("beside", "after", *(roles[at - 1] if at else ())),
            trait("beside", "before", *(roles[at + 1] if at + 1 < len(steps) else ())),
            *_turn(role, taken[role], turns[role], phase=3 * at // len(steps)),
            *_state(steps, at),
        ]
        own = dict.fromkeys(marks, 1.0) | _place(at, len(steps)) | sizes | _wording(step)
        own[trait("turn", "number")] = own[trait("turn", "number", *role)] = math.log1p(taken[role])
        found.append(own)
        taken[role] += 1
    return found


def _turn(role: tuple[str, str], number: int, turns: int, phase: int) -> Iterator[str]:
    yield trait("turn", min(number, 3))
    yield trait("turn", min(number, 2), *role)
    yield trait("turn", "phase", phase, *role)
    if number == turns - 1:
        yield trait("turn", "last")
        yield trait("turn", "last", *role)


def _place(at: int, count: int) -> Traits:
    return {
        trait("place", min(at, 8)): 1.0,
        trait("place", -min(count - at, 4)): 1.0,
        trait("place", "fifth", 5 * at // count): 1.0,
        trait("place", "number"): math.log1p(at),
        trait("place", "share"): 2 * at / count,
    }


def _state(steps: Sequence[StepFacts], at: int) -> list[str]:
    step = steps[at]
    states = {
        "failed": step.failed,
        "empty": step.empty,
        "changes": step.changes,
        "holds code": "```" in step.logged.text,
        "repeats": any(earlier.key == step.key for earlier in steps[max(0, at - 20) : at]),
        "after a failure": at > 0 and steps[at - 1].failed,
        "before a failure": at + 1 < len(steps) and steps[at + 1].failed,
    }
    return [trait("state", name) for name, holds in states.items() if holds]


def _sizes(steps: Sequence[StepFacts]) -> list[Traits]:
    """Against the run's other steps. New words that last to the end carry the run's result."""
    written = [set(words(step.action)) for step in steps]
    closing, seen, lasting = set[str]().union(*written[-2:]), set[str](), []
    for step, own in zip(steps, written, strict=True):
        lasting.append(len((own - seen) & closing))
        seen.update(own, words(_heard(step)))
    measures = {
        "written": [20 + len(step.logged.action) for step in steps],
        "read": [20 + len(step.result or "") for step in steps],
        "lasting": [1 + count for count in lasting],
    }
    scores = {trait("size", name): _standardised(own) for name, own in measures.items()}
    return [{name: own[at] for name, own in scores.items()} for at in range(len(steps))]


def _standardised(sizes: Sequence[int]) -> list[float]:
    logs = [math.log(size) for size in sizes]
    mean = sum(logs) / max(1, len(logs))
    spread = max(0.5, math.sqrt(sum((one - mean) ** 2 for one in logs) / max(1, len(logs))))
    return [max(-2.0, min(2.0, (one - mean) / spread)) for one in logs]


def _wording(step: StepFacts) -> Traits:
    action = step.logged.action
    said = words(f"{action[:_HEAD]} {action[-_TAIL:]}")
    bags = {
        "opening": [" ".join(said[:count]) for count in (1, 2, 3)],
        "word": said,
        "result": words(_heard(step)),
    }
    found = {}
    for group, bag in bags.items():
        distinct = dict.fromkeys(bag)
        strength = 1 / math.sqrt(len(distinct) + 5)  # so that a long text weighs no more
        found.update({trait(group, word): strength for word in distinct})
    return found


def _heard(step: StepFacts) -> str:
    return f"{(step.result or '')[:_HEAD]} {step.reply[:_TAIL]}"
