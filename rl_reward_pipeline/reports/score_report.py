"""Writing the static report: its page, its summary and the runs that can be opened."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.pages import chart_library, report_page
from rl_reward_pipeline.reports.plain_words import extent, trust_in_rewards
from rl_reward_pipeline.reports.rendering import joined, render
from rl_reward_pipeline.reports.report_files import PAGE as PAGE
from rl_reward_pipeline.reports.report_files import remove_other_parts, write_data, write_part
from rl_reward_pipeline.reports.run_cards import Card

SUMMARY = "SCORE_REPORT.md"


def write_score_report(
    folder: Path, report: Report, shown: Iterable[RunHeader], found: Mapping[str, Card], trust: str
) -> list[str]:
    """`found` has the rows of the `shown` runs. Returns the names of the files, under `folder`."""
    rows: list[Card] = [
        found[run.id]
        | {
            "day": run.day,
            "agents": run.agents,
            "sources": report.places_of(run),
            "error": report.errors.by_run.get(run.id),
        }
        for run in shown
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


def look() -> str:
    """Changes with the templates, styles and scripts."""
    return digest([joined(folder) for folder in ("templates", "styles", "scripts", "static")])
