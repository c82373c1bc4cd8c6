"""All that a row's trajectory is made from, so that a row can be seen to be as it was."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.queue.families import Families
from rl_reward_pipeline.sources.queue.instruction import instruction_text
from rl_reward_pipeline.sources.queue.rows import DeadLetter
from rl_reward_pipeline.sources.queue.settings import QueueSource


@dataclass(frozen=True, slots=True)
class RowInputs:
    """With the source's settings, these alone decide the trajectory. Nothing is masked yet."""

    id: int
    values: dict[str, Any]  # by column, as the database gave them
    instruction: str
    instruction_fault: str | None  # why it could not be read
    letter: DeadLetter | None
    root: int  # of its family
    child_statuses: Sequence[str]

    @classmethod
    def of(
        cls,
        row_id: int,
        values: dict[str, Any],
        letter: DeadLetter | None,
        families: Families,
        source: QueueSource,
    ) -> "RowInputs":
        try:
            text, fault = instruction_text(values, source), None
        except DataError as error:
            text, fault = "", str(error)
        family = families.root(row_id), families.child_statuses(row_id)
        return cls(row_id, values, text, fault, letter, *family)

    def fingerprint(self) -> bytes:
        """Of the contents, since neither `updated_at` nor a file's time need move with them."""
        rest = self.instruction_fault, self.letter, self.root, self.child_statuses
        parts = [
            part.encode(errors="surrogatepass") if isinstance(part, str) else ascii(part)
            for part in (" ".join(self.values), *self.values.values(), self.instruction, rest)
        ]
        return hashlib.sha256(msgspec.msgpack.encode(parts)).digest()
