"""A run as the store holds it: a few plain fields, and all of it as compressed JSON."""

import hashlib
from dataclasses import replace
from datetime import datetime

import msgspec

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.store.format1 import upgraded
from rl_reward_pipeline.store.packing import packed, unpacked

_decode = msgspec.json.Decoder(Trajectory).decode


class EncodedRun(msgspec.Struct, frozen=True, gc=False):
    """It is made before the write lock is taken, perhaps in another process."""

    id: str
    task_id: str
    family_id: str
    source: str
    format: str
    content_hash: str
    finished_at: datetime | None
    agent: str | None
    outcome: float | None
    label: str
    agent_at_fault: bool
    step_count: int
    scripted: bool
    body: bytes

    @classmethod
    def of(cls, run: Trajectory, source: str) -> "EncodedRun":
        text = msgspec.json.encode(run)
        return cls(
            run.id,
            run.task_id,
            run.family_id,
            source,
            run.format,
            hashlib.sha256(text).hexdigest()[:32],
            run.finished_at,
            run.agent,
            run.outcome,
            run.label,
            run.agent_at_fault,
            len(run.steps),
            run.scripted,
            packed(text),
        )

    def decoded(self) -> Trajectory:
        return decode_trajectory(self.body)

    def named(self, run_id: str, task_id: str) -> "EncodedRun":
        if (run_id, task_id) == (self.id, self.task_id):
            return self
        return EncodedRun.of(replace(self.decoded(), id=run_id, task_id=task_id), self.source)


def decode_trajectory(body: bytes) -> Trajectory:
    return decode_text(unpacked(body))


def decode_text(text: bytes) -> Trajectory:
    if b'"details":{' in text and "details" in (fields := msgspec.json.decode(text)):
        return upgraded(fields)
    return _decode(text)
