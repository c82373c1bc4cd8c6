"""The comparison of two sets of runs, as a part of the viewer's page or as a report of its own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.evaluation.change import Both, Change, MovedTask
from rl_reward_pipeline.reports.addresses import address
from rl_reward_pipeline.reports.openable_runs import write_runs
from rl_reward_pipeline.reports.pages import app_page
from rl_reward_pipeline.reports.rendering import joined, render
from rl_reward_pipeline.reports.report_files import PAGE, remove_other_parts, write_data
from rl_reward_pipeline.reports.settings import ReportSettings

LoadRuns = Callable[[Iterable[str]], list[ScoredRun]]

_TASKS_A_FILE = 10


@dataclass(frozen=True, slots=True)
class Comparison:
    change: Change
    names: Both[str]
    most_tasks: int  # to list, of the regressed and of the fixed
    prefixes: Both[str]  # set the runs of A apart from those of B, where they may share ids

    @property
    def listed(self) -> list[MovedTask]:
        return [*self.change.regressed[: self.most_tasks], *self.change.fixed[: self.most_tasks]]

    def side_by_side(self, task: MovedTask) -> str:
        pair = {"id": self.prefixes.a + task.run_a, "with": self.prefixes.b + task.run_b}
        return address("compare", **pair)

    @staticmethod
    def moves(counts: Both[Mapping[str, int]]) -> list[tuple[str, int, int]]:
        """What grew most comes first."""
        names = {**counts.a, **counts.b}
        moved = [(name, counts.a.get(name, 0), counts.b.get(name, 0)) for name in names]
        return sorted(moved, key=lambda move: move[1] - move[2])


def comparison_part(change: Change, names: Both[str], most_tasks: int) -> str:
    return render("change_result.html", shown=Comparison(change, names, most_tasks, Both("", "")))


def write_comparison(
    folder: Path, change: Change, names: Both[str], load: Both[LoadRuns], settings: ReportSettings
) -> None:
    shown = Comparison(change, names, max(1, settings.max_runs // 2), Both("A:", "B:"))
    listed, rows = shown.listed, []
    for start in range(0, len(listed), _TASKS_A_FILE):
        tasks = listed[start : start + _TASKS_A_FILE]
        for prefix, runs in (
            (shown.prefixes.a, load.a(task.run_a for task in tasks)),
            (shown.prefixes.b, load.b(task.run_b for task in tasks)),
        ):
            for row in write_runs(folder, runs, settings):
                rows.append(row | {"id": prefix + row["id"], "name": f"{prefix} {row['name']}"})
    parts = {"runs": write_data(folder, "runs", rows)}
    data = {"parts": parts, "namesAgents": any(row["runner"] for row in rows), "labelling": False}
    page = app_page("comparison.html", joined("static"), data, served=False, shown=shown)
    write_text(folder / PAGE, page)
    remove_other_parts(folder, {*parts.values(), *(row["part"] for row in rows)})
