"""Gathering runs into batches, so that many small files cost few transactions."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import Self

from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.pipeline.former_readings import FormerReadings
from rl_reward_pipeline.sources.claims import Proposal
from rl_reward_pipeline.sources.identity import Entry, Identities
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.encoded_runs import EncodedRun
from rl_reward_pipeline.store.forget import agents_of
from rl_reward_pipeline.store.forgotten import barred_ids
from rl_reward_pipeline.store.identities import recall, remember
from rl_reward_pipeline.store.sources import SourceFile, drop_mentions, finish_source
from rl_reward_pipeline.store.trajectories import save_runs

MAX_ID_LENGTH = 600  # PostgreSQL indexes no key of more than about 2,700 bytes
_BATCH_RUNS = 2000
_BATCH_BYTES = 8_000_000  # compressed

_Item = tuple[EncodedRun, Entry | None]  # a run whose id is settled has no entry


class RunWriter:
    """A file counts as read only in the transaction that stores its last run, or a later one."""

    def __init__(self, store: Store, former: FormerReadings | None = None) -> None:
        self.added = 0
        self.changed = 0
        self.news: set[str | None] = set()  # the sources that brought a new or changed run
        self._store = store
        self._former = former
        self._source: str | None = None  # of the batch
        self._batch: list[_Item] = []
        self._bytes = 0
        self._finished: list[tuple[SourceFile, list[Rejection]]] = []
        self._put_off = SpooledTemporaryFile(_BATCH_BYTES)  # noqa: SIM115
        self._unsettled: set[str] = set()  # files with a record that was put off
        self._is_final = False
        self._forgotten_agents: set[str] = set()  # of records that were met in this reading

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._put_off.close()

    def read(
        self,
        file: SourceFile,
        records: Iterable[tuple[EncodedRun, Proposal | None] | Trajectory | Rejection],
        *,
        keep_both: bool = False,
    ) -> None:
        """A run with a Proposal may be one that we know. Any other is stored under its id."""
        rejected, versions = [], Counter[str]()
        for record in records:
            if isinstance(record, Rejection):
                rejected.append(record)
                continue
            run, proposal = (
                record if isinstance(record, tuple) else (EncodedRun.of(record, file.name), None)
            )
            if max(map(len, (run.id, run.task_id, run.family_id))) > MAX_ID_LENGTH:
                cause = f"its id or task_id is longer than {MAX_ID_LENGTH} characters"
                rejected.append(Rejection(file.name, None, cause, shorten(run.id, 200)))
                file.notes.records -= proposal is not None
            else:
                entry = Entry.of(file.name, proposal, versions, keep_both) if proposal else None
                self._add(file.source, (run, entry))
        self._finished.append((file, rejected))

    def settle(self) -> None:
        """Every changed log has been read, so the records that were put off can be placed."""
        self.flush()
        self._is_final = True
        for source, item in self._put_off_entries():
            self._add(source, item)
        self._unsettled.clear()
        self.flush()

    def flush(self) -> None:
        known, runs = self._placed()
        ready = [one for one in self._finished if one[0].name not in self._unsettled]
        if not self._batch and not ready:
            return
        with self._store.write() as connection:
            added, changed = save_runs(self._store, connection, runs, datetime.now(UTC))
            for run_id in barred_ids(connection, runs):
                known.forget(run_id)
            remember(self._store, connection, known)
            for file, rejected in ready:
                finish_source(self._store, connection, file, rejected)
            self._forgotten_agents |= self._agents_of_forgotten(known)
            if ready and self._forgotten_agents:
                drop_mentions(connection, self._forgotten_agents - agents_of(connection))
        self.added += added
        self.changed += changed
        self.news |= {self._source} if added or changed else set()
        self._finished = [one for one in self._finished if one[0].name in self._unsettled]
        self._batch, self._bytes = [], 0

    def _agents_of_forgotten(self, known: Identities) -> set[str]:
        """A log that is read again still has them, and its notes must not bring them back."""
        agents = set()
        for encoded, entry in self._batch:
            seen = entry and known.sighted.get((entry.file, entry.claim.version))
            if seen and known.runs[seen.key].id is None:
                agents |= {encoded.agent, *(step.agent for step in encoded.decoded().steps)}
        return set(filter(None, agents))

    def _add(self, source: str | None, item: _Item) -> None:
        if self._batch and source != self._source:
            self.flush()
        self._source = source
        self._batch.append(item)
        self._bytes += len(item[0].body)
        if len(self._batch) >= _BATCH_RUNS or self._bytes >= _BATCH_BYTES:
            self.flush()

    def _placed(self) -> tuple[Identities, list[EncodedRun]]:
        """The batch's runs under their settled ids, less those that are put off or passed over."""
        entries = [entry for _, entry in self._batch if entry]
        formerly: dict[Entry, str] | None = {} if self._former else None
        if self._former and self._is_final:
            formerly = self._former.keys_of({e: run.decoded() for run, e in self._batch if e})
        with self._store.read() as connection:
            known = recall(connection, entries, formerly.values() if formerly else ())
        runs = []
        for encoded, entry in self._batch:
            if entry is None:
                runs.append(encoded)
                continue
            placed = known.place(entry, final=self._is_final, formerly=formerly)
            if placed == "later":
                pickle.dump((self._source, (encoded, entry)), self._put_off)
                self._unsettled.add(entry.file)
            elif placed != "passed":
                runs.append(encoded.named(placed.id, placed.task_id))
        return known, runs

    def _put_off_entries(self) -> Iterator[tuple[str | None, _Item]]:
        end = self._put_off.tell()
        self._put_off.seek(0)
        while self._put_off.tell() < end:
            yield pickle.load(self._put_off)
