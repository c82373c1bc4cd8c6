"""The page that the report and the viewer share. They differ in one script, which gets the runs."""

from collections.abc import Collection, Mapping
from importlib.resources import files

import msgspec

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.evaluation.results import MEASURES, RULES
from rl_reward_pipeline.evaluation.tables import detail_rows, novelty_rows, pick_rows, verdict_rows
from rl_reward_pipeline.reports.charts import report_charts
from rl_reward_pipeline.reports.content import Report
from rl_reward_pipeline.reports.plain_words import extent, trust_in_rewards
from rl_reward_pipeline.reports.queries import OUTCOME_WORDS
from rl_reward_pipeline.reports.rendering import OUTCOMES, joined, render_page

_MOST_ROWS = 200
_CHART_JS = "django/static/chartkick/Chart.bundle.js"


def chart_library() -> str:
    return (files("chartkick") / _CHART_JS).read_text(encoding="utf-8")


def app_page(
    template: str, backend: str, data: Mapping[str, object], *, served: bool, **values: object
) -> str:
    """`backend` is the script that gets runs and keeps labels. Scripts know `data` as `report`."""
    kinds = {name: kind.title for name, kind in FAILURE_KINDS.items()}
    words = {"kinds": kinds, "flags": FLAGS, "outcomes": OUTCOMES, "outcomeWords": OUTCOME_WORDS}
    return render_page(
        template,
        f'(() => {{\n"use strict";\n{joined("scripts")}\n{backend}\nstart();\n}})();',
        served=served,
        data=msgspec.to_builtins({**data, **words}),
        **values,
    )


def report_page(
    report: Report,
    backend: str,
    parts: Mapping[str, str],
    *,
    trust: str,
    openable: Collection[str] = (),
    served: bool = False,
) -> str:
    """`parts` gives the addresses of what the page loads later. Served, it opens any run."""
    charts, evaluation = report_charts(report), report.evaluation
    return app_page(
        "index.html",
        backend,
        {"parts": parts, "charts": charts, "namesAgents": report.names_agents, "labelling": True},
        served=served,
        report=report,
        charts=charts,
        openable=openable,
        trust=trust,
        trust_in_rewards=trust_in_rewards(evaluation),
        extent=extent,
        verdict_rows=verdict_rows(evaluation) if evaluation else [],
        pick_rows=pick_rows(evaluation) if evaluation else [],
        detail_rows=detail_rows(evaluation) if evaluation else [],
        novelty_rows=novelty_rows(evaluation) if evaluation else [],
        measures=MEASURES,
        rules=RULES,
        most_rows=_MOST_ROWS,
    )
