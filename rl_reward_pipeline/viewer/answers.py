"""What the viewer's page asks for. Only `set_label` and `import_labels` change anything."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from uuid import uuid4

import msgspec
from markupsafe import escape

from rl_reward_pipeline.core.labels import LabelName
from rl_reward_pipeline.evaluation.change import Both, compare_sets
from rl_reward_pipeline.evaluation.to_label import worth_labelling
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import trust_sentence
from rl_reward_pipeline.pipeline.sides import chosen_side
from rl_reward_pipeline.reports.comparison import comparison_part
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.pages import report_page
from rl_reward_pipeline.reports.rendering import render_page
from rl_reward_pipeline.reports.run_cards import Card, list_row, run_details
from rl_reward_pipeline.store.report_runs import other_attempts
from rl_reward_pipeline.store.run_sets import RunSet
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.viewer.labelling import Labelling
from rl_reward_pipeline.viewer.latest import Gathered, Latest
from rl_reward_pipeline.viewer.listing import Listing, days_between

CHARTS = "charts.js"

_CHARACTERS = 100_000  # of one message or result
_MOST_ROWS = 2000
_MOST_LISTED = 500  # labels, and tasks of a comparison
_LISTED_ATTEMPTS = 30
_KEPT_LISTINGS = 8
_PAGING = ("count", "finish", "rows")
_TRUST = uuid4().hex  # stands for the one sentence that every label changes


class RunsWanted(msgspec.Struct):
    count: int = 50
    finish: bool = False  # search on to the end, so that they can be counted


class RunWanted(msgspec.Struct):
    id: str


class NewLabel(msgspec.Struct):
    id: str
    step: int
    label: LabelName | None


class Passed(msgspec.Struct):
    passed: list[str]


class LabelFile(msgspec.Struct):
    name: str
    content: bytes  # sent as base64


class Answers:
    def __init__(self, project: Project, labels_file: Path | None) -> None:
        self._project = project
        self.labelling = Labelling(project, labels_file)
        self._page = lru_cache(2)(_page)
        self._latest = Latest(project, self._prepare)
        self._listing = lru_cache(_KEPT_LISTINGS)(lambda r, asked: Listing(r, dict(asked)))

    def page(self) -> str:
        if not self._project.has_store:
            return render_page("waiting.html")
        return self._page(self._latest.get().report).replace(_TRUST, escape(self._trust()))

    def runs(self, asked: Mapping[str, str]) -> Card:
        store, gathered = self._project.store, self._latest.get()
        wanted = msgspec.convert(asked, RunsWanted, strict=False)
        count = min(max(1, wanted.count), _MOST_ROWS)
        filters = frozenset(pair for pair in asked.items() if pair[0] not in _PAGING)
        listing = self._listing(gathered, filters)
        listing.find(store, len(gathered.runs()) if wanted.finish else count)
        headers = listing.found[:count]
        loaded = {r.trajectory.id: r for r in load_scored_runs(store, (one.id for one in headers))}
        return {
            "rows": [
                list_row(run) | {"hit": listing.hit(header, run.trajectory)}
                for header in headers
                if (run := loaded.get(header.id))
            ],
            "found": len(listing.found),
            "total": len(gathered.runs()),
            "searched": listing.searched,
            "phrases": listing.query.phrases,
            "outcome": listing.query.outcome,
            "most": _MOST_ROWS,
        }

    def run(self, asked: Mapping[str, str]) -> Card | None:
        store, run_id = self._project.store, msgspec.convert(asked, RunWanted).id
        found = load_scored_runs(store, [run_id]) if "\0" not in run_id else []
        if not found:
            return None
        run = found[0].trajectory
        others = load_scored_runs(store, other_attempts(store, run, _LISTED_ATTEMPTS))
        others.sort(key=lambda other: other.trajectory.label == run.label)
        return {
            "run": list_row(found[0]),
            "details": run_details(found[0], _CHARACTERS),
            "others": list(map(list_row, others)),
            "labels": self.labelling.of_run(run_id),
        }

    def change(self, asked: Mapping[str, str]) -> Card:
        a, b = (
            chosen_side(
                self._project,
                RunSet(
                    asked.get(f"agent_{side}") or None,
                    asked.get(f"source_{side}") or None,
                    days_between(asked.get(f"from_{side}"), asked.get(f"to_{side}")),
                ),
            )
            for side in "ab"
        )
        change = compare_sets(a.summaries, b.summaries)
        return {"html": comparison_part(change, Both(a.name, b.name), _MOST_LISTED)}

    def labels(self, _: Mapping[str, str]) -> Card:
        labels = self.labelling.peoples()
        return {
            "rows": labels[:_MOST_LISTED],
            "count": len(labels),
            "place": self.labelling.place,
            "trust": self._trust(),
        }

    def next_to_label(self, body: bytes) -> str | None:
        passed = set(msgspec.json.decode(body, type=Passed).passed)
        diagnoses = (run.diagnosis for run in self._latest.get().runs() if run.diagnosis)
        ranked = worth_labelling(diagnoses, self.labelling.current(), len(passed) + 1)
        return next((one.trajectory_id for one in ranked if one.trajectory_id not in passed), None)

    def set_label(self, body: bytes) -> Card:
        new = msgspec.json.decode(body, type=NewLabel)
        before = self.labelling.set(new.id, new.step, new.label)
        now = self.labelling.of_run(new.id).get(new.step)
        return {"before": before, "now": now, "trust": self._trust()}

    def import_labels(self, body: bytes) -> list[str]:
        file = msgspec.json.decode(body, type=LabelFile)
        return self.labelling.add_file(file.name, file.content)

    def _prepare(self, gathered: Gathered) -> None:
        self._page(gathered.report)
        self._listing.cache_clear()  # or each would keep its runs in memory

    def _trust(self) -> str:
        return trust_sentence(self._project, self.labelling.current())


def _page(report: Report) -> str:
    backend = (files(__package__) / "backend.js").read_text(encoding="utf-8")
    parts = {"charts": CHARTS}
    return report_page(report, backend, parts, trust=_TRUST, served=True)
