"""Knowing a run without an id again, after a release has changed how its log is read or masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import MASK
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.sources.claims import Found, claim_of
from rl_reward_pipeline.sources.draft import scope_of
from rl_reward_pipeline.sources.identity import Entry, KnownRun, finished_of
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.forgotten import already_barred
from rl_reward_pipeline.store.identities import (
    runs_in_no_file,
    runs_without_identity,
    save_identities,
)

_LINE_BREAK = re.compile(r"\n|\\+[nrt]")  # also as JSON spells it in a call's arguments
_WORD = re.compile(r"\w+")
_WORDS_IN_A_SECRET = 4
_MOSTLY, _NEARLY = 0.6, 0.95  # shares of the words in common
_MOST_COMPARED = 100


@dataclass(frozen=True, slots=True)
class _Text:
    """A run's words and its masked lines, as hashes."""

    words: frozenset[int]
    masked_lines: frozenset[int]
    task_id: str | None
    finished_at: datetime | None

    @classmethod
    def of(cls, found: Found) -> "_Text":
        run = found.run
        parts = [message.content for message in run.context]
        for step in run.steps:
            parts += [step.action, step.result or "", step.reply or ""]
        lines = _LINE_BREAK.split("\n".join(parts))
        return cls(
            frozenset(map(hash, _WORD.findall(" ".join(lines).replace(MASK, " ")))),
            frozenset(hash(line) for line in lines if MASK in line),
            None if found.task_is_local else run.task_id,
            run.finished_at,
        )

    def may_be(self, other: "_Text") -> bool:
        """Masking hides a few words, and a reader drops markup or finds more. Neither rewrites."""
        pairs = (self.task_id, other.task_id), (self.finished_at, other.finished_at)
        if not all(None in pair or pair[0] == pair[1] for pair in pairs):
            return False
        shared = len(self.words & other.words) / max(1, len(self.words | other.words))
        hidden = self._rest_is_masked_in(other), other._rest_is_masked_in(self)
        is_part = self.words <= other.words or other.words <= self.words
        return shared >= _MOSTLY and (all(hidden) or is_part or (any(hidden) and shared >= _NEARLY))

    def _rest_is_masked_in(self, other: "_Text") -> bool:
        hidden = _WORDS_IN_A_SECRET * len(other.masked_lines - self.masked_lines)
        return len(self.words - other.words) <= hidden


class FormerReadings:
    """Making one gives an identity to each run that format 1 stored."""

    def __init__(self, store: Store, files: Collection[str]) -> None:
        self._store = store
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for name in files:
            self._namesakes[_stem(name)].append(name)
        for batch in runs_without_identity(store):
            with store.write() as connection:
                save_identities(store, connection, (_identity(*one) for one in batch))

    def keys_of(self, entries: Sequence[Entry]) -> dict[Entry, str]:
        """For each record that has one, the key of the run that it was read as before."""
        unnamed = [entry for entry in entries if entry.found.basis != "id"]
        keys = {entry: key for entry in unnamed if (key := self._likeliest(entry))}
        return keys | self._forgotten([entry for entry in unnamed if entry not in keys])

    def _likeliest(self, entry: Entry) -> str | None:
        texts, holders = self._unclaimed
        text = _Text.of(entry.found)
        rarest = sorted(filter(None, map(holders.get, text.words)), key=len)[:3]
        keys = [
            digest(entry.found.run.id),
            *(key for own in rarest for key in own[:_MOST_COMPARED]),
        ]
        alike = [key for key in dict.fromkeys(keys) if key in texts and text.may_be(texts[key])]
        best = min(alike, key=lambda key: len(text.words ^ texts[key].words), default=None)
        if best:
            del texts[best]
        return best

    @cached_property
    def _unclaimed(self) -> tuple[dict[str, _Text], dict[int, list[str]]]:
        """The runs that no record has turned out to be, by key; and by word, those that have it."""
        texts, holders = {}, defaultdict(list)
        for batch in runs_in_no_file(self._store):
            for found in (_as_found(run, file) for run, file in batch):
                if found.basis != "id":
                    key = digest(found.run.id)
                    texts[key] = _Text.of(found)
                    for word in texts[key].words:
                        holders[word].append(key)
        return texts, holders

    def _forgotten(self, entries: Sequence[Entry]) -> dict[Entry, str]:
        """Format 1 barred an id that began with a file's name, which rotation may have changed."""
        former_ids = {
            scope_of(name) + entry.found.run.id.removeprefix(scope_of(entry.file)): entry
            for entry in entries
            for name in self._namesakes[_stem(entry.file)][:_MOST_COMPARED]
            if entry.found.names[:1] == (None,)  # the rest of its id is a hash of its text
        }
        with self._store.write() as connection:
            barred = already_barred(connection, "run", former_ids)
            keys = {former_ids[run_id]: digest(run_id) for run_id in barred}
            ghosts = {k: KnownRun(k, None, None, e.claim, None, None) for e, k in keys.items()}
            save_identities(self._store, connection, ghosts.values())
        return keys


def _stem(file: str) -> str:
    """What rotation leaves of a name: `runs` of `runs.jsonl.1.gz` and of `runs-0412.jsonl`."""
    return re.split(r"[-_.\d]", PurePosixPath(file).name)[0]


def _as_found(run: Trajectory, file: str) -> Found:
    scope = scope_of(file)
    is_derived = run.id in (scope, file) or run.id.startswith((f"{scope}:", f"{scope}~"))
    task_is_local = run.task_id == run.id or scope in run.task_id
    return Found(run, "text" if is_derived else "id", task_is_local=task_is_local)


def _identity(run: Trajectory, file: str) -> KnownRun:
    claim = claim_of(_as_found(run, file), Counter())
    unsure = replace(claim, mark="", version=digest("stored", run.id))
    return KnownRun(digest(run.id), run.id, run.task_id, unsure, finished_of(run), run.outcome)
