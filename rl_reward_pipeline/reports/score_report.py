"""Writing the report's files, so that a reader never sees half a report."""

import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import msgspec

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.evaluation.results import MEASURES, RULES
from rl_reward_pipeline.evaluation.tables import detail_rows, novelty_rows, pick_rows, verdict_rows
from rl_reward_pipeline.reports.charts import report_charts
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.failure_kinds import LOW_REWARD
from rl_reward_pipeline.reports.rendering import GENERATOR, joined, render, render_page
from rl_reward_pipeline.reports.run_cards import Card, list_row, run_details
from rl_reward_pipeline.reports.settings import ReportSettings

PAGE = "index.html"
SUMMARY = "SCORE_REPORT.md"

_MOST_ROWS = 200
_PARTS = "report_files"
_PART_NAME = re.compile(r"(?:charts|runs|steps)-[0-9a-f]{32}\.js")  # also in a half-written one
_CHART_JS = "django/static/chartkick/Chart.bundle.js"


def write_score_report(
    folder: Path, report: Report, shown: Iterable[list[ScoredRun]], settings: ReportSettings
) -> list[str]:
    """`shown` gives `report.shown` in batches. Returns the names of the files, under `folder`.

    Parts are named by their content and written first, so replacing the page switches them all.
    """
    library = (files("chartkick") / _CHART_JS).read_text(encoding="utf-8")
    rows = _write_runs(folder, report, shown, settings)
    parts = {
        "charts": _write_part(folder, "charts", library),
        "runs": _write_data(folder, "runs", rows),
    }
    write_text(folder / SUMMARY, render("summary.md", report=report, page=PAGE))
    write_text(folder / PAGE, _page(report, parts, {row["id"] for row in rows}))
    current = {*parts.values(), *(row["part"] for row in rows)}
    for part in (folder / _PARTS).iterdir():
        if _PART_NAME.search(part.name) and f"{_PARTS}/{part.name}" not in current:
            part.unlink(missing_ok=True)
    return [PAGE, SUMMARY, *sorted(current)]


def look() -> str:
    """Changes with the templates, styles and scripts."""
    return digest([joined(folder) for folder in ("templates", "styles", "scripts")])


def is_someone_elses(page: Path) -> bool:
    if not page.exists():
        return False
    with page.open("rb") as file:
        return f'name="generator" content="{GENERATOR}"'.encode() not in file.read(2000)


def _write_runs(
    folder: Path, report: Report, shown: Iterable[list[ScoredRun]], settings: ReportSettings
) -> list[Card]:
    """Write the steps, and return the rows of the list, newest first."""
    found = {}
    for batch in shown:
        details = [run_details(run, settings.max_characters) for run in batch]
        part = _write_data(folder, "steps", details)
        for place, run in enumerate(batch):
            found[run.trajectory.id] = list_row(run) | {"part": part, "place": place}
    kinds = {step.run.id: kind.key for kind in report.listed_kinds for step in kind.steps}
    return [
        found[run.id]
        | {
            "day": run.day if run.day_basis == "finished" else None,
            "recent": bool(report.week and report.week.holds(run)),
            "novelty": run.novelty and round(run.novelty, 4),
            "kind": kinds.get(run.id),
        }
        for run in report.shown
        if run.id in found
    ]


def _write_data(folder: Path, kind: str, value: object) -> str:
    """A page opened from disk may load a script, but may not fetch JSON."""
    text = msgspec.json.encode(value).decode().replace("<", "\\u003c")
    return _write_part(folder, kind, f"document.currentScript.content = {text};\n")


def _write_part(folder: Path, kind: str, text: str) -> str:
    name = f"{_PARTS}/{kind}-{digest(text)}.js"
    path = folder / name
    if not path.exists() or path.stat().st_size != len(text.encode()):
        write_text(path, text)
    return name


def _page(report: Report, parts: dict[str, str], openable: set[str]) -> str:
    charts, evaluation = report_charts(report), report.evaluation
    return render_page(
        "index.html",
        f'(() => {{\n"use strict";\n{joined("scripts")}\nstart();\n}})();',
        report=report,
        charts=charts,
        openable=openable,
        verdict_rows=verdict_rows(evaluation) if evaluation else [],
        pick_rows=pick_rows(evaluation) if evaluation else [],
        detail_rows=detail_rows(evaluation) if evaluation else [],
        novelty_rows=novelty_rows(evaluation) if evaluation else [],
        data=msgspec.to_builtins(
            {"parts": parts, "charts": charts, "namesAgents": report.names_agents}
        ),
        measures=MEASURES,
        rules=RULES,
        most_rows=_MOST_ROWS,
        low_reward=LOW_REWARD,
    )
