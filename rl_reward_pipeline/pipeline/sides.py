"""One side of a comparison: files, or a selection from the store such as `agent=planner`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.evaluation.change import RunSummary
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.given_files import read_given
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import stale_days
from rl_reward_pipeline.store.run_sets import RunSet, summaries_of
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.store.staleness import Days

_TERM = re.compile(r"(?:^|,)\s*(agent|source|days?)\s*=", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    summaries: list[RunSummary]
    load: Callable[[Iterable[str]], list[ScoredRun]]  # whole runs, by id


def is_selection(given: str) -> bool:
    """A folder may well be named `agent=a`, so what exists is a path."""
    return _TERM.match(given) is not None and not Path(given).exists()


def read_side(project: Project, given: str) -> Side:
    return stored_side(project, given) if is_selection(given) else _files(project, given)


def stored_side(project: Project, selection: str) -> Side:
    side = chosen_side(project, parse_selection(selection), selection)
    if waiting := sum(stale_days(project).values()):
        project.progress.warn(f"`rl-reward run` has yet to score {counted(waiting, 'run')}.")
    return side


def chosen_side(project: Project, chosen: RunSet, name: str = "") -> Side:
    store, name = project.require_store(), name or _selection(chosen)
    summaries = summaries_of(store, chosen)
    if not summaries:
        raise UsageError(f"No scored run matches {name!r}. `rl-reward status` lists the sources.")
    return Side(name, summaries, partial(load_scored_runs, store))


def _selection(chosen: RunSet) -> str:
    ends = (chosen.days.first, chosen.days.last)
    days = "..".join("" if day in (date.min, date.max) else str(day) for day in ends)
    terms = {"agent": chosen.agent, "source": chosen.source, "days": days.strip(".") and days}
    return ",".join(f"{key}={value}" for key, value in terms.items() if value) or "all runs"


def parse_selection(text: str) -> RunSet:
    before, *parts = _TERM.split(text)
    terms = {
        key.lower().rstrip("s"): value.strip()
        for key, value in zip(parts[::2], parts[1::2], strict=True)
    }
    if before or not terms or len(terms) < len(parts) // 2:
        raise UsageError(f"{text!r} is no selection. Give agent=, source= or days=, each once.")
    return RunSet(terms.get("agent"), terms.get("source"), _days(terms.get("day", "..")))


def _days(text: str) -> Days:
    first, is_range, last = (part.strip() for part in text.partition(".."))
    try:
        start = date.fromisoformat(first) if first or not is_range else date.min
        return Days(start, (date.fromisoformat(last) if last else date.max) if is_range else start)
    except ValueError:
        raise UsageError(
            f"days={text} is no day or range. Write 2026-12-01, or 2026-12-01..2026-12-07."
        ) from None


def _files(project: Project, path: str) -> Side:
    """Each side is read alone, since A and B may share run ids."""
    runs = read_given([Path(path)], project.config, project.progress).runs
    engine = RewardEngine(project.config, progress=project.progress)
    scored = {run.trajectory.id: run for run in engine.fit(runs).score(runs)}
    summaries = [RunSummary.of(run) for run in scored.values()]
    return Side(path, summaries, lambda run_ids: [scored[run_id] for run_id in run_ids])
