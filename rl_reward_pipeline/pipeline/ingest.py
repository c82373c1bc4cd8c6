"""Reading the configured sources into the store."""

from dataclasses import dataclass

from rl_reward_pipeline.config.logs import LogSource
from rl_reward_pipeline.config.project import Config
from rl_reward_pipeline.errors import SourceError
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import queue_records
from rl_reward_pipeline.pipeline.writer import RunWriter
from rl_reward_pipeline.sources.logs import LogFile, log_files, read_log
from rl_reward_pipeline.store import sources
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.staleness import reopen_incomplete

_DOCUMENT = "ingest"


@dataclass(frozen=True, slots=True)
class IngestResult:
    files_read: int = 0
    files_unchanged: int = 0
    added: int = 0
    changed: int = 0
    unreachable: tuple[str, ...] = ()  # one line for each source that could not be read


def ingest(project: Project) -> IngestResult:
    """Store what is new or changed. A source that is down stops no other."""
    files = configured_files(project.config)
    store, queues = project.store, project.config.queue_sources
    with store.lock("ingest"):
        reopen_incomplete(store)
        known = sources.fingerprints(store)
        unread = _unread(files, known)
        writer, unreachable = RunWriter(store), []
        for file, source in project.progress.track(unread, "Reading logs", len(unread)):
            writer.read(file.name, file.fingerprint, read_log(file, source))
        writer.flush()
        for queue in queues:
            try:
                writer.read(queue.name, "", queue_records(project, queue))
            except SourceError as error:
                unreachable.append(str(error))
            writer.flush()
        present = {file.name for file, _ in files} | {queue.name for queue in queues}
        sources.drop_sources(store, known.keys() - present)
        result = IngestResult(
            len(unread), len(files) - len(unread), writer.added, writer.changed, tuple(unreachable)
        )
        save_document(store, _DOCUMENT, result)
    return result


def last_ingest(project: Project) -> IngestResult:
    return load_document(project.store, _DOCUMENT, IngestResult) or IngestResult()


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
