"""Writing the static report: its page, its summary and the runs that can be opened."""

from collections.abc import Iterable
from pathlib import Path

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.pages import chart_library, report_page
from rl_reward_pipeline.reports.plain_words import extent, trust_in_rewards
from rl_reward_pipeline.reports.rendering import joined, render
from rl_reward_pipeline.reports.report_files import PAGE as PAGE
from rl_reward_pipeline.reports.report_files import remove_other_parts, write_data, write_part
from rl_reward_pipeline.reports.run_cards import Card, list_row, run_details
from rl_reward_pipeline.reports.settings import ReportSettings

SUMMARY = "SCORE_REPORT.md"


def write_score_report(
    folder: Path,
    report: Report,
    shown: Iterable[list[ScoredRun]],
    settings: ReportSettings,
    trust: str,
) -> list[str]:
    """`shown` gives `report.shown` in batches. Returns the names of the files, under `folder`."""
    found = {row["id"]: row for batch in shown for row in write_runs(folder, batch, settings)}
    rows: list[Card] = [
        found[run.id]
        | {
            "day": run.day,
            "agents": run.agents,
            "sources": (run.source, run.file),
            "error": report.errors.get(run.id),
        }
        for run in report.shown
        if run.id in found
    ]
    parts = {
        "charts": write_part(folder, "charts", chart_library()),
        "runs": write_data(folder, "runs", rows),
    }
    words = {"trust": trust, "trust_in_rewards": trust_in_rewards(report.evaluation)}
    summary = render("summary.md", report=report, page=PAGE, extent=extent, **words)
    write_text(folder / SUMMARY, summary)
    page = report_page(report, joined("static"), parts, trust=trust, openable=found)
    write_text(folder / PAGE, page)
    current = {*parts.values(), *(row["part"] for row in rows)}
    remove_other_parts(folder, current)
    return [PAGE, SUMMARY, *sorted(current)]


def write_runs(folder: Path, runs: list[ScoredRun], settings: ReportSettings) -> list[Card]:
    """Write their steps in one file, and return their rows, which say where."""
    part = write_data(folder, "steps", [run_details(run, settings.max_characters) for run in runs])
    return [list_row(run) | {"part": part, "place": place} for place, run in enumerate(runs)]


def look() -> str:
    """Changes with the templates, styles and scripts."""
    return digest([joined(folder) for folder in ("templates", "styles", "scripts", "static")])
