"""What sets an attempt apart from the others at its task, with no outcome in view."""

import math
import re
import zlib
from collections.abc import Sequence

import msgspec
import numpy as np

from rl_reward_pipeline.core.facts.steps import StepFacts, clip, facts_of
from rl_reward_pipeline.core.metrics import Floats
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.core.words import words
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


class _Attempt(msgspec.Struct, frozen=True):
    sets: dict[str, set[str]]
    conduct: dict[str, float]
    wording: Floats


def signals(runs: Sequence[Trajectory]) -> Floats:
    """A row for each of two or more attempts, with a column for each weight of `PRIOR`."""
    attempts = [_read(run) for run in runs]
    peers = sorted(range(len(runs)), key=lambda index: runs[index].id)[: _PEERS + 1]
    conduct = [[attempt.conduct[name] for name in CONDUCT] for attempt in attempts]
    rows = np.hstack([_likeness(attempts, peers), conduct])
    gaps = rows - rows.mean(axis=0)
    scaled = gaps / np.hypot(gaps.std(axis=0), _SLIGHT)
    return np.hstack([scaled, [attempt.wording for attempt in attempts]])


def _likeness(attempts: Sequence[_Attempt], peers: list[int]) -> Floats:
    """For each attempt, its mean `AGREEMENT` and `COVERAGE` with the peers other than itself."""
    agreement, coverage = {}, {}
    for name in attempts[0].sets:
        sets = [attempt.sets[name] for attempt in attempts]
        shared = np.array([[len(own & sets[peer]) for peer in peers] for own in sets])
        sizes = np.array(list(map(len, sets)))
        agreement[name] = shared / np.maximum(1, sizes[:, None] + sizes[peers] - shared)
        coverage[name] = shared / np.maximum(1, sizes[peers])
    pairs = np.dstack([agreement[name] for name in AGREEMENT] + [coverage[n] for n in COVERAGE])
    others = np.arange(len(attempts))[:, None] != peers
    means: Floats = pairs.mean(axis=1, where=others[:, :, None])
    return means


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
    # `words` reads other scripts, and a spelled-out line break, in another way than saved models.
    return set(words(text.replace("\\", " ")) if text.isascii() else _WORD.findall(text.lower()))


def _hashed(said: set[str]) -> Floats:
    counts = np.zeros(WORDING_BUCKETS)
    for word in said:
        code = zlib.crc32(word.encode(errors="replace"))
        counts[code % WORDING_BUCKETS] += 1 if code >> 31 else -1
    return counts / math.sqrt(max(1, len(said)))
