"""Reading the configured sources into the store."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from rl_reward_pipeline.core.errors import MissingPathError, SourceError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.pipeline.former_readings import FormerReadings
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import store_queue
from rl_reward_pipeline.pipeline.scanning import scan_files
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.sources.discovery import NoMatchError
from rl_reward_pipeline.sources.logs import READER_VERSION, Listing, LogFile, list_source
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.store import sources
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.identities import close_reading, has_logged_runs
from rl_reward_pipeline.store.sources import SourceFile
from rl_reward_pipeline.store.staleness import reopen_incomplete
from rl_reward_pipeline.store.trajectories import part_logs_from_queue

INGEST_DOCUMENT = "ingest"


@dataclass(frozen=True, slots=True)
class IngestResult:
    files_read: int = 0
    files_unchanged: int = 0
    added: int = 0
    changed: int = 0
    unreachable: tuple[str, ...] = ()  # one line for each source that could not be read
    last_heard: dict[str, float] = field(default_factory=dict)  # by source: its last news
    reader_version: int = 0  # the latest that has read every source


@dataclass(frozen=True, slots=True)
class ListedSource:
    """A source of logs as it is now."""

    name: str
    settings: LogSource
    listing: Listing
    fault: MissingPathError | None = None

    @property
    def outage(self) -> str | None:
        """Why it cannot be read. A glob that matches nothing is merely empty."""
        if self.fault is None or isinstance(self.fault, NoMatchError):
            return None
        return f"Cannot read {self.name}: {mask(str(self.fault)).partition(';')[0]}."


def ingest(project: Project) -> IngestResult:
    """Store what is new or changed. A source that is down stops no other."""
    store, queues = project.store, project.config.queue_sources
    with store.lock("ingest"):
        logs, last = check_log_paths(project), last_ingest(project)
        known, unread = sources.fingerprints(store), unread_among(project, logs)
        outages = {one.name: one.outage for one in logs if one.outage}
        listed = {file.name for one in logs for file in one.listing.files}
        gone = gone_among(project, logs)
        is_upgrade = last.reader_version != READER_VERSION and has_logged_runs(store)
        version = last.reader_version if is_upgrade and outages else READER_VERSION
        reopen_incomplete(store)
        sources.reopen_files(store, gone | known.keys() & {file.name for file in unread})
        former = FormerReadings(store, known, unread) if is_upgrade else None
        with RunWriter(store, former) as writer:
            _read_logs(project, writer, logs, unread)
            unreachable = (*outages.values(), *_read_queues(project, writer))
        if former and (absorbed := former.drop_absorbed()):
            project.progress.say(f"Now read as part of another run: {counted(absorbed, 'run')}.")
        if unread or gone:
            close_reading(store)
        if queues:
            part_logs_from_queue(store)
        sources.drop_sources(store, gone)
        heard = {
            name: time.time() if name in writer.news else last.last_heard.get(name, time.time())
            for name in (*(one.name for one in logs), *(queue.name for queue in queues))
        }
        counts = len(unread), len(listed) - len(unread), writer.added, writer.changed
        result = IngestResult(*counts, unreachable, heard, version)
        save_document(store, INGEST_DOCUMENT, result)
        store.give_back_space()
    return result


def _read_logs(
    project: Project, writer: RunWriter, logs: Sequence[ListedSource], unread: Sequence[LogFile]
) -> None:
    waiting = set(unread)
    for source in logs:
        own = [file for file in source.listing.files if file in waiting]
        keep_both = source.settings.repeated_ids == "keep"
        scanned = scan_files(own, source.settings, project.workers)
        for file, notes, records in project.progress.track(scanned, "Reading logs", len(own)):
            entry = SourceFile(file.name, file.fingerprint, source.name, notes)
            writer.read(entry, records, keep_both=keep_both)
    writer.settle()


def _read_queues(project: Project, writer: RunWriter) -> list[str]:
    """Returns a line for each queue that is down."""
    unreachable = []
    for queue in project.config.queue_sources:
        try:
            store_queue(project, queue, writer)
        except SourceError as error:
            unreachable.append(str(error))
        writer.flush()
    return unreachable


def quiet_sources(project: Project) -> dict[str, float]:
    """The sources that have been silent for too long, each with its hours of silence."""
    hours = {
        name: (time.time() - at) / 3600 for name, at in last_ingest(project).last_heard.items()
    }
    return {name: h for name, h in hours.items() if h > project.config.automation.quiet_hours}


def last_ingest(project: Project) -> IngestResult:
    return load_document(project.store, INGEST_DOCUMENT, IngestResult) or IngestResult()


def list_logs(project: Project) -> list[ListedSource]:
    """Every log file once, under the first source that names it."""
    root, listed, taken = project.config.root, [], set[str]()
    for source in project.config.log_sources:
        name = mask(os.path.relpath(source.path, root))
        try:
            listed.append(ListedSource(name, source, list_source(source, root).less(taken)))
        except MissingPathError as error:
            listed.append(ListedSource(name, source, Listing([], []), error))
        taken.update(file.name for file in listed[-1].listing.files)
    return listed


def check_log_paths(project: Project) -> list[ListedSource]:
    """A path that is missing and was never read is a slip in the configuration, not an outage."""
    logs = list_logs(project)
    for source in logs:
        if source.fault and not (
            project.has_store and source.name in last_ingest(project).last_heard
        ):
            raise source.fault
    return logs


def unread_files(project: Project) -> list[LogFile]:
    """The files that are new, or have changed since they were read."""
    return unread_among(project, list_logs(project))


def unread_among(project: Project, logs: Sequence[ListedSource]) -> list[LogFile]:
    known = sources.fingerprints(project.store) if project.has_store else {}
    files = (file for source in logs for file in source.listing.files)
    return [file for file in files if known.get(file.name) != file.fingerprint]


def gone_among(project: Project, logs: Sequence[ListedSource]) -> set[str]:
    """The files and queues that were read and are no longer there. An outage removes none."""
    there = {file.name for one in logs for file in one.listing.files}
    there |= {queue.name for queue in project.config.queue_sources}
    if down := [one.name for one in logs if one.outage]:
        there |= sources.files_of(project.store, down)
    return sources.fingerprints(project.store).keys() - there
