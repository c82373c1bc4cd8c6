"""Telling the example's runs from real ones by what they hold, wherever they were copied to."""

from collections.abc import Iterable
from functools import cache

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.example.history import example_records
from rl_reward_pipeline.example.queue import example_rows


def is_synthetic(run: Trajectory) -> bool:
    """Whether its task, its agent and the opening of its prompt are those of an example's run."""
    return (run.task_id, run.agent, run.prompt.partition("\n")[0]) in _marks()


def synthetic_note(runs: Iterable[Trajectory], total: int) -> str:
    """What every page and document says of `total` runs that include these; empty if all are real.

    It is enough to pass the attempts at `example_task_ids`.
    """
    count = sum(map(is_synthetic, runs))
    if not count:
        return ""
    if count >= total:
        return "These runs are the bundled example. No figure here says anything about your agents."
    return (
        f"The bundled example makes up {count:,} of these {counted(total, 'run')}, "
        "so the figures here are not about your agents alone."
    )


def example_task_ids() -> list[str]:
    return sorted({task_id for task_id, _, _ in _marks()})


@cache
def _marks() -> set[tuple[str, str | None, str]]:
    logged = {
        (
            record["task_id"],
            record.get("agent"),
            record["messages"][0]["content"].partition("\n")[0],
        )
        for record in example_records()
    }
    return logged | {(str(row["id"]), row["assigned_jr"], row["title"]) for row in example_rows()}
