"""Reading the configured sources into the store."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import queue_records
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.sources.logs import LogFile, log_files, read_log
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.store import sources
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.staleness import reopen_incomplete

INGEST_DOCUMENT = "ingest"


@dataclass(frozen=True, slots=True)
class IngestResult:
    files_read: int = 0
    files_unchanged: int = 0
    added: int = 0
    changed: int = 0
    unreachable: tuple[str, ...] = ()  # one line for each source that could not be read
    last_heard: dict[str, float] = field(default_factory=dict)  # by source: its last news


def ingest(project: Project) -> IngestResult:
    """Store what is new or changed. A source that is down stops no other."""
    store, config = project.store, project.config
    with store.lock("ingest"):
        files, known = configured_files(config), sources.fingerprints(store)
        unread = _unread(files, known)
        reopen_incomplete(store)
        writer, unreachable = RunWriter(store), []
        earlier, heard = last_ingest(project).last_heard, {}

        @contextmanager
        def listening_to(name: str) -> Iterator[None]:
            before = writer.added + writer.changed
            yield
            writer.flush()
            silent = name in earlier and before == writer.added + writer.changed
            heard[name] = earlier[name] if silent else time.time()

        for source in config.log_sources:
            own = [file for file, owner in unread if owner is source]
            with listening_to(mask(os.path.relpath(source.path, config.root))):
                for file in project.progress.track(own, "Reading logs", len(own)):
                    writer.read(file.name, file.fingerprint, read_log(file, source))
        for queue in config.queue_sources:
            with listening_to(queue.name):
                try:
                    writer.read(queue.name, "", queue_records(project, queue))
                except SourceError as error:
                    unreachable.append(str(error))
        present = {file.name for file, _ in files} | {queue.name for queue in config.queue_sources}
        sources.drop_sources(store, known.keys() - present)
        counts = len(unread), len(files) - len(unread), writer.added, writer.changed
        result = IngestResult(*counts, tuple(unreachable), heard)
        save_document(store, INGEST_DOCUMENT, result)
    return result


def quiet_sources(project: Project) -> dict[str, float]:
    """The sources that have been silent for too long, each with its hours of silence."""
    hours = {
        name: (time.time() - at) / 3600 for name, at in last_ingest(project).last_heard.items()
    }
    return {name: h for name, h in hours.items() if h > project.config.automation.quiet_hours}


def last_ingest(project: Project) -> IngestResult:
    return load_document(project.store, INGEST_DOCUMENT, IngestResult) or IngestResult()


def configured_files(config: Config) -> list[tuple[LogFile, LogSource]]:
    """Every log file once, with the first source that names it."""
    found: dict[str, tuple[LogFile, LogSource]] = {}
    for source in config.log_sources:
        for file in log_files(source, config.root):
            found.setdefault(file.name, (file, source))
    return list(found.values())


def unread_files(project: Project) -> list[LogFile]:
    """The files that are new, or have changed since they were read."""
    known = sources.fingerprints(project.store) if project.has_store else {}
    return [file for file, _ in _unread(configured_files(project.config), known)]


def _unread(
    files: list[tuple[LogFile, LogSource]], known: dict[str, str]
) -> list[tuple[LogFile, LogSource]]:
    return [(file, source) for file, source in files if known.get(file.name) != file.fingerprint]
