"""What a record says about which run it is, in hashes that outlast its file's name."""

import struct
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Trajectory

Basis = Literal["id", "session", "text"]
"""What a run is known by: an id that the log gives, a session that may be resumed, or its text."""

_PIECE = 8  # hex digits


@dataclass(frozen=True, slots=True)
class Found:
    """A run as one file has it. Its id is a proposal, until the other files have had their say."""

    run: Trajectory
    basis: Basis = "text"
    names: tuple[str | None, ...] = ()  # what the log calls it, where that is not an id
    task_is_local: bool = False  # its task is named after its file or its own id
    outcome_field: str = ""


class Claim(msgspec.Struct, frozen=True, gc=False):
    name: str  # shared by all the records that may be this run
    mark: str  # of the log's other names for it; two that differ are two runs
    trail: str  # a hash of each message in turn, so a longer record's begins with a shorter one's
    version: str  # differs between any two records that a user could tell apart


class Proposal(msgspec.Struct, frozen=True, gc=False):
    """What is Found, less the run's text, which giving it an identity does not need."""

    id: str
    task_id: str
    finished: float | None
    outcome: float | None
    basis: Basis
    names: tuple[str | None, ...]
    task_is_local: bool
    outcome_field: str
    claim: Claim

    @classmethod
    def of(cls, found: Found) -> "Proposal":
        run = found.run
        finished = run.finished_at.timestamp() if run.finished_at else None
        told = found.basis, found.names, found.task_is_local, found.outcome_field
        return cls(run.id, run.task_id, finished, run.outcome, *told, _claim_of(found))

    def found(self, run: Trajectory) -> Found:
        return Found(run, self.basis, self.names, self.task_is_local, self.outcome_field)


def numbered(claim: Claim, earlier: Counter[str]) -> Claim:
    """`earlier` counts the versions in the same file so far: a repeated record is a new version."""
    earlier[claim.version] = count = earlier.get(claim.version, 0) + 1
    return claim if count == 1 else replace(claim, version=f"{claim.version}#{count}")


def _claim_of(found: Found) -> Claim:
    run, trail = found.run, trail_of(found.run)
    task = None if found.task_is_local else run.task_id
    mark = "" if found.basis == "id" else digest(ascii(found.names), run.agent)
    subject = {"id": run.id, "session": ascii(found.names), "text": (trail, task)}[found.basis]
    name = digest(found.basis, subject)
    version = digest(name, mark, trail, task, run.agent, run.outcome, run.finished_at)
    return Claim(name, mark, trail, version)


def content_of(version: str) -> str:
    """The same for a record and its repeats."""
    return version.partition("#")[0]


def trail_of(run: Trajectory) -> str:
    briefing = "\n".join(message.content for message in run.context if message.role != "user")
    pieces = [briefing, run.prompt]
    for step in run.steps:
        pieces.append(step.action)
        for call in step.calls:
            if call.result is not None:
                pieces.append(call.result)
        if step.replies:
            pieces += [message.content for message in step.replies]
    sums = [zlib.crc32(piece.encode("utf-8", "replace")) for piece in pieces]
    return struct.pack(f">{len(sums)}I", *sums).hex()


def is_one_conversation(trail: str, other: str) -> bool:
    return trail.startswith(other) or other.startswith(trail)


def has_same_prompt(trail: str, other: str) -> bool:
    return trail[_PIECE : 2 * _PIECE] == other[_PIECE : 2 * _PIECE]
