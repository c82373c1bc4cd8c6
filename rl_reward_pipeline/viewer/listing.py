"""Filtering, searching and sorting the stored runs. `reports/static/search.js` is its twin."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from threading import Lock
from typing import Any

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.reports.queries import Query
from rl_reward_pipeline.reports.step_text import passages_of
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.report_runs import runs_that_may_hold
from rl_reward_pipeline.store.staleness import Days
from rl_reward_pipeline.viewer.latest import Gathered

_STEPS_AT_A_TIME = 10_000
_SEARCH_SECONDS = 1.5  # then the page is given what there is, and asks for more
_LONGEST_QUERY = 500
_HIT_LEAD, _HIT_WIDTH = 30, 140

_SORTS: dict[str, Callable[[RunHeader], Any]] = {
    "blame": lambda run: -run.diagnosis.confidence if run.diagnosis else 1,
    "lowest": lambda run: 2 if run.mean_reward is None else run.mean_reward,
    "highest": lambda run: 1 if run.mean_reward is None else -run.mean_reward,
    "steps": lambda run: -run.steps,
    "novelty": lambda run: 1 if run.novelty is None else -run.novelty,
    "task": lambda run: re.sub(r"\d+", lambda number: number[0].zfill(20), run.task_id.lower()),
}


def days_between(first: str | None, last: str | None) -> Days:
    try:
        return Days(
            date.fromisoformat(first) if first else date.min,
            date.fromisoformat(last) if last else date.max,
        )
    except ValueError:
        raise UsageError("A day is written like 2026-12-01.") from None


class Listing:
    """The runs that a query asks for. Their text is searched only as far as is needed."""

    def __init__(self, gathered: Gathered, asked: Mapping[str, str]) -> None:
        if len(text := asked.get("q", "")) > _LONGEST_QUERY:
            raise UsageError(f"A search has at most {_LONGEST_QUERY} characters.")
        self.query = Query.of(text)
        self._runs = _filtered(gathered, asked, self.query.outcome)
        if order := _SORTS.get(asked.get("sort", "")):
            self._runs = sorted(self._runs, key=order)
        self.found = [] if self.query.phrases else self._runs
        self._read = len(self.found)
        self._lock = Lock()

    @property
    def searched(self) -> float:
        return self._read / len(self._runs) if self._runs else 1.0

    def find(self, store: Store, count: int) -> None:
        """Search on, until more than `count` runs are found or the time is up."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        with self._lock:
            while self.searched < 1 and len(self.found) <= count:
                runs = self._next_runs()
                self.found += _holding(store, runs, self.query.phrases)
                self._read += len(runs)
                if time.monotonic() > deadline:
                    break

    def _next_runs(self) -> list[RunHeader]:
        end, steps = self._read, 0
        while end < len(self._runs) and steps < _STEPS_AT_A_TIME:
            steps += 1 + self._runs[end].steps
            end += 1
        return self._runs[self._read : end]

    def hit(self, header: RunHeader, run: Trajectory) -> tuple[int, str] | None:
        """The first step that holds what was sought, and the words around it."""
        for phrase in _not_in_names(header, self.query.phrases)[:1]:
            for index, text in enumerate(map(_step_text, run.steps)):
                if (at := text.lower().find(phrase)) >= 0:
                    return index, printable(text[max(0, at - _HIT_LEAD) :][:_HIT_WIDTH])
        return None


def _filtered(gathered: Gathered, asked: Mapping[str, str], outcome: str | None) -> list[RunHeader]:
    report, runs = gathered.report, gathered.runs()
    days = days_between(*(asked.get("day") or asked.get(end) for end in ("from", "to")))
    tests: dict[str, Callable[[RunHeader, str], bool]] = {
        "label": lambda run, value: run.label == value,
        "kind": lambda run, value: run.diagnosis is not None and run.diagnosis.kind == value,
        "flag": lambda run, value: value in run.flags,
        "agent": lambda run, value: value in run.agents or value == run.agent,
        "source": lambda run, value: value in report.places_of(run),
        "error": lambda run, value: report.errors.by_run.get(run.id) == value,
    }
    for name, value in (*asked.items(), ("label", outcome)):
        if value and (test := tests.get(name)):
            runs = [run for run in runs if test(run, value)]
    return runs if days == Days() else [r for r in runs if days.first <= r.day <= days.last]


def _holding(store: Store, runs: Sequence[RunHeader], phrases: Sequence[str]) -> list[RunHeader]:
    by_sought: dict[tuple[str, ...], list[str]] = {}
    for run in runs:
        by_sought.setdefault(_not_in_names(run, phrases), []).append(run.id)
    found = set(by_sought.pop((), ()))
    for sought, run_ids in by_sought.items():
        for whole in runs_that_may_hold(store, run_ids, sought):
            text = "\n".join([whole.prompt, whole.error or "", *map(_step_text, whole.steps)])
            if all(map(text.lower().__contains__, sought)):
                found.add(whole.id)
    return [run for run in runs if run.id in found]


def _not_in_names(run: RunHeader, phrases: Sequence[str]) -> tuple[str, ...]:
    kind = FAILURE_KINDS.get(run.diagnosis.kind) if run.diagnosis else None
    names = [run.id, run.task_id, run.agent or "", *run.agents, kind.title if kind else ""]
    text = "\n".join(names).lower()
    return tuple([phrase for phrase in phrases if phrase not in text])


def _step_text(step: Step) -> str:
    did, got = passages_of(step)
    return "\n".join([*(call.name for call in step.calls), *(text for _, text in (*did, *got))])
