"""What sets an attempt apart from the others at its task, with no outcome in view."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_reward_pipeline.core.facts.steps import StepFacts, clip, facts_of
from rl_reward_pipeline.core.metrics import Floats
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.scorers import cues

AGREEMENT = {
    "words of its calls": 0.15,
    "changes": 0.15,
    "results": 0.15,
    "last result": 0.15,
    "last message": 0.15,
    "numbers": 0.15,
    "answer": 0.15,
}
"""Prior weights: the share of each that an attempt has in common with another, on average."""

COVERAGE = {"numbers": 0.15, "calls": 0.0}
"""The share of another attempt's that it has too."""

CONDUCT = {
    "length": -0.1,
    "failed steps": -0.1,
    "repeated steps": -0.1,
    "last call failed": -0.1,
    "last call found nothing": -0.05,
    "no call worked": -0.1,
    "checked its last change": 0.05,
    "gives up": -0.1,
    "ends by asking": -0.05,
    "claims success": 0.05,
    "ends with a message": 0.0,
    "distinct calls": 0.0,
    "changes made": 0.0,
    "length of the last message": 0.0,
    "words a step": 0.0,
}

WORDING_BUCKETS = 128
"""The words of the last message, hashed. They have no prior, and a saved model holds no text."""

PRIOR = np.array(
    [*AGREEMENT.values(), *COVERAGE.values(), *CONDUCT.values(), *[0.0] * WORDING_BUCKETS]
)

_PEERS = 32  # each attempt is compared with this many, so the time is linear in the group
_CLOSING = 120  # characters, where an answer usually stands
# Differences are scaled by their spread in the group, but one far below these counts for little.
_SLIGHT = np.array([0.06] * (len(AGREEMENT) + len(COVERAGE)) + [0.15] * len(CONDUCT))
_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True, slots=True)
class _Attempt:
    sets: dict[str, set[str]]
    conduct: dict[str, float]
    wording: Floats


def signals(runs: Sequence[Trajectory]) -> Floats:
    """A row for each of two or more attempts, with a column for each weight of `PRIOR`."""
    attempts = [_read(run) for run in runs]
    peers = sorted(range(len(runs)), key=lambda index: runs[index].id)[: _PEERS + 1]
    rows = []
    for index, attempt in enumerate(attempts):
        others = [_likeness(attempt, attempts[peer]) for peer in peers if peer != index]
        rows.append([*np.mean(others, axis=0), *(attempt.conduct[name] for name in CONDUCT)])
    gaps = np.array(rows) - np.mean(rows, axis=0)
    scaled = gaps / np.hypot(gaps.std(axis=0), _SLIGHT)
    return np.hstack([scaled, [attempt.wording for attempt in attempts]])


def _likeness(own: _Attempt, other: _Attempt) -> list[float]:
    shared = {name: len(own.sets[name] & theirs) for name, theirs in other.sets.items()}
    either = {name: len(own.sets[name]) + len(other.sets[name]) - shared[name] for name in shared}
    return [
        *(shared[name] / max(1, either[name]) for name in AGREEMENT),
        *(shared[name] / max(1, len(other.sets[name])) for name in COVERAGE),
    ]


def _read(run: Trajectory) -> _Attempt:
    steps = facts_of(run)
    message = clip(next(filter(None, (step.logged.text.strip() for step in steps[::-1])), ""))
    worked = [step for step in steps if step.call and not step.failed]
    found = [step.result for step in worked if step.result and not (step.empty or step.idle)]
    stated = cues.STATED_ANSWER.findall(message)
    sets = {
        "calls": {step.key for step in worked},
        "words of its calls": _words(" ".join(clip(step.key) for step in worked)),
        # Attempts that change nothing agree on that.
        "changes": {step.key for step in worked if step.changes} or {""},
        "results": set(found),
        "last result": _words(clip(found[-1])) if found else set(),
        "last message": _words(message),
        "numbers": set(_NUMBER.findall(message)),
        "answer": _words(stated[-1] if stated else message[-_CLOSING:]),
    }
    return _Attempt(sets, _conduct(steps, message.lower()), _hashed(sets["last message"]))


def _conduct(steps: Sequence[StepFacts], message: str) -> dict[str, float]:
    count = max(1, len(steps))
    answered = [step for step in steps if step.call and step.result is not None and not step.idle]
    worked = [step for step in steps if step.call and not step.failed]
    changes = sum(step.changes for step in worked)
    written = sum(len(step.logged.text) + len(step.logged.reasoning) for step in steps)
    return {
        "length": math.log1p(len(steps)),
        "failed steps": sum(step.failed for step in steps) / count,
        "repeated steps": (len(steps) - len({step.key for step in steps})) / count,
        "last call failed": bool(answered and answered[-1].failed),
        "last call found nothing": bool(answered and answered[-1].empty),
        "no call worked": not worked,
        "checked its last change": bool(changes and not worked[-1].changes),
        "gives up": bool(cues.GIVING_UP.search(message) or cues.DECLINING.search(message)),
        "ends by asking": "?" in message[-2 * _CLOSING :],
        "claims success": bool(cues.CLAIMING_SUCCESS.search(message)),
        "ends with a message": bool(steps and not steps[-1].call),
        "distinct calls": math.log1p(len({step.key for step in worked})),
        "changes made": math.log1p(changes),
        "length of the last message": math.log1p(len(message)) / 3,
        "words a step": math.log1p(written / count) / 3,
    }


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _hashed(words: set[str]) -> Floats:
    counts = np.zeros(WORDING_BUCKETS)
    for word in words:
        code = zlib.crc32(word.encode(errors="replace"))
        counts[code % WORDING_BUCKETS] += 1 if code >> 31 else -1
    return counts / math.sqrt(max(1, len(words)))
