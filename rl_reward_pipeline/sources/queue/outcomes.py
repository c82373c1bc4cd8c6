"""A row's label, which takes `completed` as a claim and looks for the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.trajectory import OutcomeClass
from rl_reward_pipeline.sources.queue.results import Entry, entries_of
from rl_reward_pipeline.sources.queue.rows import DeadLetter, Json, QueueRow, whole_number
from rl_reward_pipeline.sources.queue.settings import QueueSource

_FAILED = ("failed", "permanently_failed")
_WAITING = ("pending", "assigned", "blocked")
STATUSES = ("completed", *_FAILED, "cancelled", "in_progress", *_WAITING)


@dataclass(frozen=True, slots=True)
class Ending:
    """How the row's present attempt stands, by the queue's own account."""

    state: str  # completed, failed, cancelled, running or waiting
    error: str = ""  # masked
    result: Json = field(default_factory=dict)  # empty if the row's is from an earlier attempt
    entries: Sequence[Entry] = ()

    @property
    def ran_to_an_end(self) -> bool:
        return self.state in ("completed", "failed")


def ending_of(row: QueueRow, letter: DeadLetter | None) -> Ending:
    if row.status not in STATUSES:
        status = shorten(mask(row.status), 60)
        raise DataError(f"its status {status!r} is unknown; expected one of {', '.join(STATUSES)}")
    letter = letter if letter and not is_from_earlier_attempt(letter, row) else None
    # A requeue does not clear the result, so only one that agrees with the status is believed.
    reports_failure = row.result.get("success") is False
    if row.status == "completed":
        result = {} if reports_failure else row.result
        return Ending("completed", "", result, entries_of(result))
    if row.status in _FAILED or (row.status == "in_progress" and letter):
        result = row.result if reports_failure and row.status in _FAILED else {}
        own_error = row.error_message if row.status in _FAILED else ""
        said = (own_error, result.get("error"), letter and letter.reason)
        error = "; ".join(dict.fromkeys(mask(str(part)) for part in said if part))
        return Ending("failed", error, result, entries_of(result))
    if row.status == "cancelled":
        return Ending("cancelled")
    return Ending("running" if row.status == "in_progress" else "waiting")


def label_of(
    row: QueueRow, ending: Ending, children: Sequence[str], source: QueueSource
) -> tuple[OutcomeClass, str]:
    """The label and its reason. `children` holds the statuses of the row's children."""
    if row.id in source.exclude_ids:
        return "excluded", "listed in exclude_ids"
    if ending.state == "cancelled":
        return "excluded", f"cancelled: {shorten(mask(row.status_message), 200)}".rstrip(": ")
    if not ending.ran_to_an_end:
        return "unfinished", f"its status is {row.status}"
    messages = f"{row.error_message}\n{row.status_message}".casefold()
    for phrase in source.repair_phrases:
        if phrase.casefold() in messages:
            return "excluded", f'repaired by a person: its row says "{phrase}"'
    if ending.state == "failed":
        how = "sent to the dead-letter table" if row.status == "in_progress" else "failed"
        return "failure", f"{how}: {shorten(ending.error, 200)}".rstrip(": ")
    return _weigh_completion(ending, children, row.has_artifacts)


def _weigh_completion(
    ending: Ending, children: Sequence[str], has_artifacts: bool
) -> tuple[OutcomeClass, str]:
    fetches = [entry for entry in ending.entries if entry.is_fetch]
    if fetches:
        if done := sum(entry.ok is True for entry in fetches):
            return (
                "success",
                f"completed, with {done} of {counted(len(fetches), 'fetch', 'fetches')}",
            )
        return "suspect", "completed, though every fetch failed"
    if any(entry.ok is False for entry in ending.entries):
        return "suspect", "completed, though a step failed"
    if passed := sum(entry.ok is True for entry in ending.entries):
        return "success", f"completed, and {counted(passed, 'step')} passed"
    result = ending.result
    if has_artifacts or result.get("artifacts") or whole_number(result.get("files_created")):
        return "success", "completed, and it left files"
    if result.get("executed_by") and result.get("success") is True:
        return "success", "completed by the daemon, which reports success and keeps no steps"
    if children and all(status == "completed" for status in children):
        return "success", f"completed, as did its {counted(len(children), 'child', 'children')}"
    return "suspect", "completed with no evidence: no step passed, and it left no files"


def is_from_earlier_attempt(letter: DeadLetter, row: QueueRow) -> bool:
    """A letter dated before its row was made is on another clock, and proves nothing."""
    if letter.sent_at is None or row.started_at is None:
        return False
    return (row.created_at or letter.sent_at) <= letter.sent_at < row.started_at
