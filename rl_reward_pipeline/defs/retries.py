"""When to ask again for work that a run left undone.

No request has a run key, since a key is used up even by a run that does nothing. A sensor looks
at the job's last run instead.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from rl_reward_pipeline.core.errors import DataError, MissingPathError, UsageError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.defs.ui_record import last_ui
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.store.models import DamagedModelError

INPUTS_TAG = "rl_reward/inputs"
ATTEMPT_TAG = "rl_reward/attempt"
AFTER_TAG = "rl_reward/retry_of"
_GROWTH = 4
_LONGEST_PAUSE = 4 * 3600
_LASTING_PAUSE = 24 * 3600
_LASTING = {
    error.__name__
    for error in (UsageError, MissingPathError, DataError, DamagedModelError, dg.Failure)
}


@dataclass(frozen=True, slots=True)
class Work:
    """Something that is still to be done."""

    job: str
    last: dg.RunRecord | None  # the latest run that was to do it, whoever started that
    inputs: str = ""  # a hash of what it rests on. With other inputs it is other work
    tags: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)  # further arguments of the request
    first_pause: int = 2  # in sensor intervals


def last_run(
    instance: dg.DagsterInstance, job: str, tags: Mapping[str, str] | None = None
) -> dg.RunRecord | None:
    records = instance.get_run_records(dg.RunsFilter(job_name=job, tags=tags), limit=1)
    return records[0] if records else None


def broke_off(last: dg.RunRecord | None) -> bool:
    return last is not None and last.dagster_run.is_failure_or_canceled


def began_before(last: dg.RunRecord | None, moment: float) -> bool:
    return last is None or last.create_timestamp.timestamp() < moment


def last_edit(config: Config) -> float:
    """When the configuration was saved. A time still to come would be news at every tick."""
    saved = config.file.stat().st_mtime
    return saved if saved <= time.time() else 0.0


def ask_for(instance: dg.DagsterInstance, config: Config, work: Work) -> dg.RunRequest | str:
    """The request, or why it must wait.

    A restart or an edit of the configuration may have mended any fault, so it ends every pause.
    """
    tags, last = {**work.tags, INPUTS_TAG: work.inputs}, work.last
    mended = max(last_edit(config), last_ui(config).started)
    if last and not began_before(last, mended):
        run = last.dagster_run
        same = run.tags.get(INPUTS_TAG, "") == work.inputs
        if same or not run.is_success:
            attempt = int(run.tags.get(ATTEMPT_TAG, 1))
            fault = lasting_fault(instance, run) if same else None
            first = work.first_pause * config.automation.sensor_seconds
            pause = min(first * _GROWTH ** (attempt - 1), _LONGEST_PAUSE)
            ended = last.end_time or last.update_timestamp.timestamp()
            due = ended + (_LASTING_PAUSE if fault else pause)
            if time.time() < due:
                return _waiting(run, due, fault)
            tags |= {ATTEMPT_TAG: str(attempt + 1), AFTER_TAG: run.run_id}
    return dg.RunRequest(job_name=work.job, tags=tags, **work.options)


def lasting_fault(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str | None:
    """The message of the error that ended a run, if only a person can mend it."""
    for entry in instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE):
        error = entry.get_dagster_event().step_failure_data.error
        while error:
            if error.cls_name in _LASTING:
                return shorten(mask(error.message.partition(": ")[2]), 500)
            error = error.cause
    return None


def _waiting(run: dg.DagsterRun, due: float, fault: str | None) -> str:
    when = f"{datetime.fromtimestamp(due, UTC):%Y-%m-%d %H:%M:%S} UTC"
    if fault:
        sooner = "or when its input or the configuration changes, or after a restart"
        return f"Run {run.run_id[:8]} failed: {fault} It is tried again at {when}, {sooner}."
    return f"Run {run.run_id[:8]} left work undone. It is tried again at {when}."
