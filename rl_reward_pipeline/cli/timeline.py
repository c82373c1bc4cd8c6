"""Scored runs as tables that a person can follow."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rl_reward_pipeline.cli.failures import candidates, print_diagnosis
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.trajectory import ScoredRun, Step, StepRow

_STATUS_STYLES = {"failed": "red", "not_reached": "dim"}


def print_run(console: Console, scored: ScoredRun) -> None:
    """The verdict first, then the steps."""
    run = scored.trajectory
    console.print(Text(f"Run {shorten(run.id, 200)}", style="bold"))
    facts = [f"task {shorten(run.task_id, 80)}", counted(len(run.steps), "step"), _ending(scored)]
    console.print(", ".join([*facts, *([f"by {shorten(run.agent, 60)}"] if run.agent else [])]))
    if run.prompt:
        console.print(f"Asked: {shorten(run.prompt, 260)}")
    if run.error:
        console.print(f"Error: {shorten(run.error, 260)}")
    if scored.diagnosis:
        print_diagnosis(console, scored.diagnosis)
    if scored.rows:
        console.print(_steps(scored))
    for finding in run.findings:
        console.print(f"Finding: {shorten(finding, 400)}")
    if scored.advantage_reason and run.outcome is not None:
        console.print(Text(f"Advantage: {shorten(scored.advantage_reason, 300)}", style="dim"))


def print_overview(console: Console, runs: Sequence[ScoredRun]) -> None:
    """One line for each run, with its likeliest cause, or else its weakest."""
    table = _table("Run", "Outcome", "Steps", "Mean reward", "Look at", "Why")
    for scored in runs:
        rewarded = [row for row in scored.rows if row.reward is not None]
        weakest = min(rewarded, key=lambda row: row.reward or 0.0, default=None)
        if (diagnosis := scored.diagnosis) and diagnosis.sure:
            where = Text(f"step {diagnosis.step}, blame {diagnosis.confidence:.0%}", style="red")
            why = diagnosis.cause
        elif diagnosis:
            where = Text(f"unclear: {candidates(diagnosis)}".rstrip(": "), style="yellow")
            why = diagnosis.cause
        elif weakest:
            where = Text(f"step {weakest.step_index}, reward {weakest.reward:.2f}")
            why = weakest.reason
        else:
            where, why = Text(), ""
        table.add_row(
            shorten(scored.trajectory.id, 200),
            scored.trajectory.label,
            str(len(scored.rows)),
            _reward(scored.mean_reward),
            where,
            shorten(why, 200),
        )
    console.print(table)


def _ending(scored: ScoredRun) -> str:
    run = scored.trajectory
    ending: str
    if run.outcome is None:
        ending = "no outcome" if run.label == "unknown" else run.label
    elif run.final_outcome == run.outcome:
        ending = f"{run.label} (outcome {run.outcome:g})"
    else:
        ending = f"{run.label} (outcome {run.outcome:g}, shaped to {run.final_outcome:g})"
    return f"{ending}: {shorten(run.label_reason, 200)}" if run.label_reason else ending


def _table(*titles: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in titles:
        table.add_column(title, overflow="fold")
    return table


def _steps(scored: ScoredRun) -> Table:
    cause = scored.diagnosis.step if scored.diagnosis and scored.diagnosis.sure else None
    several_agents = len({row.agent for row in scored.rows}) > 1
    table = _table(
        "Step", "Status", "Reward", "Blame", "Retry", "What happened, and why this reward"
    )
    for column, width in zip(table.columns, (4, 6, 6, 5, 5), strict=False):
        column.no_wrap, column.min_width = True, width
    table.expand, table.columns[-1].ratio = True, 1
    for row, step in zip(scored.rows, scored.trajectory.steps, strict=True):
        table.add_row(
            Text(f"> {row.step_index}", style="bold red")
            if row.step_index == cause
            else f"  {row.step_index}",
            Text(row.status, style=_STATUS_STYLES.get(row.status, "")),
            _reward(row.reward),
            "" if row.blame is None else f"{row.blame:.0%}",
            row.retry or "",
            _story(row, step, several_agents),
        )
    return table


def _story(row: StepRow, step: Step, name_agent: bool) -> Text:
    did = "; ".join(f"{call.name} {call.arguments}" for call in step.calls) or step.text
    who = f"{shorten(row.agent, 40)}: " if name_agent and row.agent else ""
    story = Text(f"{who}{shorten(did, 170)}")
    if step.result is not None:
        story.append(f"\n  result: {shorten(step.result, 80) or '(empty)'}", style="dim")
    if step.reply:
        story.append(f"\n  reply: {shorten(step.reply, 80)}", style="dim")
    if row.flags:
        story.append(f"\n  flagged: {', '.join(row.flags)}", style="bold red")
    story.append(f"\n  why: {shorten(row.reason, 300)}", style="cyan")
    if row.blame_reason and row.blame_reason != row.reason:
        story.append(f"\n  suspected: {shorten(row.blame_reason, 300)}", style="yellow")
    return story


def _reward(reward: float | None) -> Text:
    if reward is None:
        return Text("-", style="dim")
    return Text(f"{reward:.2f}", style="red" if reward < 0.3 else "green" if reward > 0.7 else "")
