"""`rl-reward compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption
from rl_reward_pipeline.cli.terminal import TerminalProgress, print_json
from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.flags import FLAGS
from rl_reward_pipeline.core.plain_text import counted, printable, shorten

if TYPE_CHECKING:
    from rl_reward_pipeline.evaluation.change import Both, Change, MovedTask
    from rl_reward_pipeline.pipeline.config import Config

_SIDE = "a file or folder, or stored runs as agent=NAME,source=NAME,days=FIRST..LAST."
_SHOWN_TASKS = 10
_KINDS = {name: kind.title for name, kind in FAILURE_KINDS.items()}


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=f"Before: {_SIDE}")],
    b: Annotated[str, typer.Argument(metavar="B", help="After, given in the same way.")],
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit with 1 if B is clearly worse.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write a page there, with the runs side by side."),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say whether a change helped: success paired by task, and what broke or was fixed."""
    from rl_reward_pipeline.evaluation.change import Both, compare_sets
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.pipeline.sides import is_selection, read_side
    from rl_reward_pipeline.reports.comparison import write_comparison

    settings = load_config(config, required=is_selection(a) or is_selection(b))
    with Project(settings, TerminalProgress()) as project:
        page = report and _page_in(report, settings)
        before, after = read_side(project, a), read_side(project, b)
        change = compare_sets(before.summaries, after.summaries)
        if report:
            load = Both(before.load, after.load)
            write_comparison(report, change, Both(a, b), load, settings.report)
            project.progress.say(f"Report: {page}")
    if as_json:
        print_json(change)
    elif change.verdict:
        print(*map(printable, [f"A: {a}", f"B: {b}", "", *_lines(change)]), sep="\n")
    if change.verdict is None:
        raise DataError(change.summary)
    if fail_if_worse and change.verdict == "worse":
        raise DataError("--fail-if-worse: B is worse than A.")


def _page_in(folder: Path, config: "Config") -> Path:
    from rl_reward_pipeline.pipeline.given_report import check_report_folder
    from rl_reward_pipeline.reports.score_report import SUMMARY

    if (folder / SUMMARY).exists():
        raise UsageError(f"{folder} holds a score report, which is kept. Choose another folder.")
    return check_report_folder(folder, config, ()).absolute()


def _lines(change: "Change") -> list[str]:
    steps, alone, unknown = change.mean_steps, change.only_in, change.without_outcome
    lines = [
        change.summary,
        *_tasks("Regressed", change.regressed),
        *_tasks("Fixed", change.fixed),
        "",
        f"{'A':>7}{'B':>7}",
        f"{change.runs.a:>7,}{change.runs.b:>7,}  Runs of these tasks",
        f"{steps.a:>7.1f}{steps.b:>7.1f}  Steps a run",
        *_moves("Failed", change.kinds, _KINDS),
        *_moves("Flagged", change.flags, {str(name): title for name, title in FLAGS.items()}),
    ]
    left_out = {
        "tasks on this side only": alone,
        "runs with no outcome of the agent's own": unknown,
    }
    return lines + [
        f"{count.a:>7,}{count.b:>7,}  Left out: {what}"
        for what, count in left_out.items()
        if count.a or count.b
    ]


def _tasks(title: str, tasks: Sequence["MovedTask"]) -> list[str]:
    lines = ["", f"{title}: {counted(len(tasks), 'task')}"]
    for task in tasks[:_SHOWN_TASKS]:
        before = f"{task.success_a * task.attempts_a:.0f} of {task.attempts_a}"
        after = f"{task.success_b * task.attempts_b:.0f} of {task.attempts_b}"
        why = f" ({_KINDS[task.kind].lower()})" if task.kind in _KINDS else ""
        lines.append(f"  {shorten(task.task_id, 60)}: passed {before}, then {after}{why}")
    if more := len(tasks[_SHOWN_TASKS:]):
        lines.append(f"  and {more:,} more; --json lists them all")
    return lines


def _moves(heading: str, counts: "Both[dict[str, int]]", titles: Mapping[str, str]) -> list[str]:
    """What grew most comes first."""
    pairs = {name: (counts.a.get(name, 0), counts.b.get(name, 0)) for name in counts.a | counts.b}
    return [
        f"{a:>7,}{b:>7,}  {heading}: {titles.get(name, name).lower()}"
        for name, (a, b) in sorted(pairs.items(), key=lambda pair: pair[1][0] - pair[1][1])
    ]
