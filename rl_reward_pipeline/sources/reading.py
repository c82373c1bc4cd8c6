"""Reading several sources of logs into memory, each run once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.account import Account, FileNotes, Tally, account_of
from rl_reward_pipeline.sources.claims import Proposal
from rl_reward_pipeline.sources.identity import Entry, Identities, Place
from rl_reward_pipeline.sources.logs import Listing, LogFile, list_source, scan_log
from rl_reward_pipeline.sources.scan import Formats
from rl_reward_pipeline.sources.settings import LogSource


@dataclass(frozen=True, slots=True)
class GivenRuns:
    runs: list[Trajectory]  # in the order that the files have them
    rejected: list[Rejection]
    accounts: list[Account]
    sources: dict[str, str]  # by run id, the name of the source that it came from


class Reading:
    def __init__(self, progress: Progress, formats: Formats = ()) -> None:
        self._progress = progress
        self._formats = formats
        self._known = Identities()
        self._runs: dict[str, Trajectory] = {}  # by key
        self._rejected: list[Rejection] = []
        self._notes: dict[str, FileNotes] = {}
        self._sources: list[tuple[str, LogSource, Listing]] = []

    def add(self, name: str, source: LogSource, root: Path) -> None:
        listing = list_source(source, root, self._formats).less(self._notes)
        self._sources.append((name, source, listing))
        for file in self._progress.track(listing.files, "Reading logs", len(listing.files)):
            self._read(file, source)

    def finish(self) -> GivenRuns:
        held = defaultdict(set)
        for sighting in self._known.sighted.values():
            held[sighting.file].add(sighting.key)
        accounts, sources = [], dict[str, str]()
        for name, source, listing in self._sources:
            files = {file.name: self._notes[file.name] for file in listing.files}
            keys = {key for file in files for key in held[file]}
            sources |= {self._runs[key].id: name for key in keys}
            tallies = [self._tally(key) for key in keys]
            accounts.append(account_of(name, tallies, files, listing.skipped, source.has_pass_mark))
        return GivenRuns(list(self._runs.values()), self._rejected, accounts, sources)

    def _read(self, file: LogFile, source: LogSource) -> None:
        notes, versions = self._notes.setdefault(file.name, FileNotes()), Counter[str]()
        for item in scan_log(file, source, notes, self._formats):
            if isinstance(item, Rejection):
                self._rejected.append(item)
                continue
            entry = Entry.of(file.name, Proposal.of(item), versions, source.repeated_ids == "keep")
            # All that is known was read just now, so none of it can have left its source.
            if isinstance(place := self._known.place(entry, final=True), Place):
                self._runs[place.key] = replace(item.run, id=place.id, task_id=place.task_id)

    def _tally(self, key: str) -> Tally:
        run, known = self._runs[key], self._known.runs[key]
        kind = run.format, known.outcome_field, run.outcome is not None, known.clash
        steps = len(run.steps)
        return Tally(*kind, 1, steps, int(not steps), run.outcome, run.outcome, run.id)
