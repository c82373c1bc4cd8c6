"""Finding out that a run has nothing to do, before anything heavy is loaded.

A run that leaves no work behind notes its summary, under a key of all that it rests on. Each part
of the key is taken before the work that reads it, so a change in the meantime is never missed.
"""

import hashlib
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.ingest import ListedSource, last_ingest
from rl_reward_pipeline.pipeline.labels import peoples_labels_key
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.queue import queue_has_news
from rl_reward_pipeline.pipeline.results import results_key
from rl_reward_pipeline.pipeline.status import last_run
from rl_reward_pipeline.pipeline.summary import Summary
from rl_reward_pipeline.store.documents import load_document, save_document
from rl_reward_pipeline.store.step_labels import labels_key

_DOCUMENT = "settled_night"
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True, slots=True)
class _Settled:
    summary: Summary
    findings: str  # a hash of the survey's
    files: dict[str, str]  # the size and time of each file that was written
    until: float | None  # Unix time at which the next source has been silent for too long


class _Warnings(Progress):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def warn(self, message: str) -> None:
        self.lines.append(message)


class Night:
    """One `rl-reward run`. Make it before the sources are read."""

    def __init__(self, project: Project, logs: Sequence[ListedSource]) -> None:
        self._project, self._started = project, time.time()
        self._inputs = _inputs_key(project, logs)
        self._scores = ""
        self._settled: _Settled | None = None
        self._survey_warnings = _Warnings()

    def quiet_summary(self) -> Summary | None:
        """What a full run would say, if that would do nothing. The cheapest checks come first."""
        self.note_scores()
        settled = load_document(self._project.store, _DOCUMENT, _Settled, self._key())
        if (
            settled is None
            or (settled.until is not None and time.time() >= settled.until)
            or any(_stamp(path) != stamp for path, stamp in settled.files.items())
            or not self._queues_are_unchanged()
            or not self._survey_is_unchanged(settled.findings)
        ):
            return None
        self._settled = settled
        return replace(settled.summary, scored=0, added=0, changed=0)

    @property
    def survey_warnings(self) -> list[str]:
        """Of the repositories that were out of reach last time, and still are."""
        return self._survey_warnings.lines

    def note_scores(self) -> None:
        """Call it when the scores are stored, before anything is made of them."""
        self._scores = digest(results_key(self._project), labels_key(self._project.store))

    def remember(self, summary: Summary) -> None:
        """Call it when the run's ending is noted. After any other ending, a run is a full one."""
        if settled := self._settled or self._settle(summary):
            save_document(self._project.store, _DOCUMENT, settled, self._key())

    def _key(self) -> str:
        return digest(self._inputs, self._scores, last_run(self._project))

    def _settle(self, summary: Summary) -> _Settled | None:
        from rl_reward_pipeline.pipeline.work_left import has_work_left, written_files

        project = self._project
        if has_work_left(project, summary):
            return None
        allowed = 3600 * project.config.automation.quiet_hours
        deadlines = (at + allowed for at in last_ingest(project).last_heard.values())
        return _Settled(
            summary,
            _findings_key(project),
            {str(path): _stamp(path) for path in written_files(project.config)},
            min((at for at in deadlines if at > self._started), default=None),
        )

    def _queues_are_unchanged(self) -> bool:
        with suppress(RewardPipelineError):  # a full run reports it
            queues = self._project.config.queue_sources
            return not any(queue_has_news(self._project, queue) for queue in queues)
        return False

    def _survey_is_unchanged(self, findings: str) -> bool:
        if not self._project.config.repositories:
            return True
        from rl_reward_pipeline.pipeline.survey import Survey

        with suppress(RewardPipelineError):
            survey = Survey(self._project.config, self._survey_warnings)
            return not survey.has_news() and _findings_key(self._project) == findings
        return False


def _inputs_key(project: Project, logs: Sequence[ListedSource]) -> str:
    config = project.config
    sources = [
        (one.outage, [(file.name, file.fingerprint) for file in one.listing.files]) for one in logs
    ]
    return digest(
        _release_key(),
        str(config.file),
        config.file.read_bytes(),
        config.model_dump(mode="json"),  # with what the environment adds
        sources,
        [sorted(one.listing.skipped) for one in logs],
        peoples_labels_key(project),
    )


def _release_key() -> str:
    """Our own files, which in a checkout change under one version, and each library's version."""
    own = hashlib.sha256()
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(names):
            own.update(Path(folder, name).read_bytes())
    # Importing setuptools, as torch does, puts its own copies of other libraries on the path.
    places = [place for place in map(Path, sys.path) if place.name != "_vendor"]
    installed = {found.name for place in places for found in place.glob("*.dist-info")}
    return digest(own.hexdigest(), sorted(installed))


def _findings_key(project: Project) -> str:
    if not project.config.repositories:
        return ""
    from rl_reward_pipeline.pipeline.survey import Survey

    return digest(Survey(project.config).findings())


def _stamp(path: str | Path) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"
