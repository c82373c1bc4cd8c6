"""Which run a record is: one that is known already, or a new one.

Records with one id are one run where one's messages extend the other's, or where the earlier is no
longer in any source. The second can be told only once every changed file has been read, so such a
record is put off, and placed again as `final`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.sources.claims import (
    Claim,
    Proposal,
    content_of,
    has_same_prompt,
    is_one_conversation,
    numbered,
)

Clash = Literal["", "kept", "replaced"]
_LOOK_BACK = 200  # namesakes compared with a record, so that one id on every line stays cheap


class Entry(msgspec.Struct, frozen=True, eq=False):
    """A record that waits for its place."""

    file: str
    run: Proposal
    key: str  # the hash of the id that it proposes
    claim: Claim  # numbered within its file
    keep_both: bool

    @classmethod
    def of(cls, file: str, run: Proposal, earlier: Counter[str], keep_both: bool) -> "Entry":
        return cls(file, run, digest(run.id), numbered(run.claim, earlier), keep_both)


class KnownRun(msgspec.Struct, frozen=True):
    key: str  # the hash of its id
    id: str | None  # None once it has been forgotten
    task_id: str | None
    claim: Claim
    finished: float | None
    outcome: float | None
    outcome_field: str = ""
    clash: Clash = ""


class Sighting(msgspec.Struct, frozen=True):
    """A file holds this version of this run; unless `current`, it did when it was last read."""

    file: str
    version: str
    key: str
    current: bool = True


class Place(msgspec.Struct, frozen=True):
    """The settled names of a record's run."""

    key: str
    id: str
    task_id: str


class Identities:
    """The known runs. With a store, only those that the records at hand could be."""

    def __init__(self) -> None:
        self.runs: dict[str, KnownRun] = {}
        self.changed: set[str] = set()  # keys
        self.sighted: dict[tuple[str, str], Sighting] = {}  # in this reading
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        self._owners: dict[str, str] = {}  # by version: the key of its run
        self._in_sources: dict[str, set[str]] = defaultdict(set)  # by key: contents
        self._taken: dict[tuple[str, str], str] = {}  # by file and key: the version

    def recall(self, runs: Iterable[KnownRun], sightings: Iterable[Sighting]) -> None:
        for run in runs:
            self._index(run)
        for sighting in sightings:
            self._note(sighting)

    def place(
        self, entry: Entry, *, final: bool, formerly: Mapping[Entry, str] | None = None
    ) -> Place | Literal["passed", "later"]:
        """Where the record is to be stored, or why it is not stored now.

        After a change of reader, `formerly` has the keys of the runs that records were read as.
        """
        if known := self._same_run(entry):
            return self._supersede(entry, known, final)
        holders = self._holders(entry)
        if formerly is not None and not (holders and entry.run.basis == "id"):
            if not final:
                return "later"
            if key := formerly.get(entry):
                return self._take(entry, self.runs[key])
        gone = next((run for run in holders if not self._in_sources[run.key]), None)
        if holders and entry.run.basis == "id" and not entry.keep_both:
            return self._take(entry, gone or replace(holders[0], clash="replaced"))
        if gone:
            return self._take(entry, gone) if final else "later"
        return self._take(entry, self._newcomer(entry, holders))

    def _same_run(self, entry: Entry) -> KnownRun | None:
        exact = self.runs.get(self._owners.get(entry.claim.version, ""))
        if exact and self._is_free(entry, exact):
            was_replaced = not is_one_conversation(entry.claim.trail, exact.claim.trail)
            if not (was_replaced and entry.keep_both):
                return exact
        keys = [entry.key, *self._namesakes[entry.claim.name][-_LOOK_BACK:]]
        same = (run for key in keys if (run := self.runs.get(key)) and self._is_same(entry, run))
        return min(same, key=lambda run: run.claim.trail != entry.claim.trail, default=None)

    def _is_free(self, entry: Entry, known: KnownRun) -> bool:
        """Without an id, two records of one file are two runs, however alike."""
        version = entry.claim.version
        return (
            entry.run.basis != "text"
            or self._taken.get((entry.file, known.key), version) == version
        )

    def _is_same(self, entry: Entry, known: KnownRun) -> bool:
        claim, run = entry.claim, entry.run
        if claim.name != known.claim.name:
            return False
        if entry.run.basis != "text":
            return is_one_conversation(claim.trail, known.claim.trail)
        pairs = (
            (claim.mark, known.claim.mark or None),
            (run.finished, known.finished),
            (run.outcome, known.outcome),
        )
        agree = all(None in pair or pair[0] == pair[1] for pair in pairs)
        return agree and self._is_free(entry, known)

    def _supersede(
        self, entry: Entry, known: KnownRun, final: bool
    ) -> Place | Literal["passed", "later"]:
        """A record that is new to us stands, unless it says less than one that is still there."""
        claim, stored = entry.claim, known.claim
        loses_outcome = (
            claim.trail == stored.trail and entry.run.outcome is None and known.outcome is not None
        )
        says_as_much = claim.trail.startswith(stored.trail) and not loses_outcome
        is_news = says_as_much and claim.version not in self._owners
        self._sight(entry, known.key)
        if content_of(claim.version) == content_of(stored.version) or is_news:
            return self._take(entry, known)
        if not is_one_conversation(claim.trail, stored.trail):
            known = self._update(replace(known, clash="replaced"))
        # A side table may know a run by the name that its file had.
        is_renamed = entry.run.basis != "id" and known.id != entry.run.id
        is_still_there = content_of(stored.version) in self._in_sources[known.key]
        if is_still_there or (loses_outcome and is_renamed):
            return "passed"
        return self._take(entry, known) if final else "later"

    def _holders(self, entry: Entry) -> list[KnownRun]:
        """The runs that came with the id that this record has."""
        keys = [entry.key]
        if entry.run.basis == "id" and entry.keep_both:
            keys += self._namesakes[entry.claim.name][-_LOOK_BACK:]
        return [self.runs[key] for key in dict.fromkeys(keys) if key in self.runs]

    def _newcomer(self, entry: Entry, holders: list[KnownRun]) -> KnownRun:
        run, claim = entry.run, entry.claim
        run_id, task_id = run.id, run.task_id
        if holders:
            run_id = f"{run.id}~{digest(claim.version)[:8]}"
            while digest(run_id) in self.runs:
                run_id += "~"
        if holders and entry.run.task_is_local and task_id.endswith(run.id):
            # An id may be a task's name or a row number, and only the prompt tells which.
            alike = (one for one in holders if has_same_prompt(claim.trail, one.claim.trail))
            own_task = task_id.removesuffix(run.id) + run_id
            task_id = next((one.task_id for one in alike if one.task_id), own_task)
        key = digest(run_id) if holders else entry.key
        clash: Clash = "kept" if holders and entry.run.basis == "id" else ""
        return KnownRun(key, run_id, task_id, claim, None, None, clash=clash)

    def _take(self, entry: Entry, known: KnownRun) -> Place | Literal["passed"]:
        run, task_id = entry.run, entry.run.task_id
        if known.id != run.id and run.task_is_local:
            task_id = known.task_id or task_id
        now = KnownRun(
            known.key,
            known.id,
            known.id and task_id,
            entry.claim,
            run.finished,
            run.outcome,
            run.outcome_field if known.id else "",
            known.clash,
        )
        self._sight(entry, self._update(now).key)
        return "passed" if known.id is None else Place(known.key, known.id, task_id)

    def forget(self, run_id: str) -> None:
        """Keeps only what is needed to know the run again."""
        if known := self.runs.get(digest(run_id)):
            self._update(replace(known, id=None, task_id=None, outcome_field=""))

    def _update(self, run: KnownRun) -> KnownRun:
        if run != self.runs.get(run.key):
            self._index(run)
            self.changed.add(run.key)
        return run

    def _index(self, run: KnownRun) -> None:
        before = self.runs.get(run.key)
        if before is None or before.claim.name != run.claim.name:
            self._namesakes[run.claim.name].append(run.key)
        self.runs[run.key] = run
        self._owners[run.claim.version] = run.key

    def _sight(self, entry: Entry, key: str) -> None:
        sighting = Sighting(entry.file, entry.claim.version, key)
        self.sighted[entry.file, sighting.version] = sighting
        self._note(sighting)

    def _note(self, sighting: Sighting) -> None:
        self._owners.setdefault(sighting.version, sighting.key)
        if sighting.current:
            self._in_sources[sighting.key].add(content_of(sighting.version))
            self._taken[sighting.file, sighting.key] = sighting.version
