"""Saying how much of a project's history is the bundled example."""

from rl_reward_pipeline.example.recognition import example_task_ids, synthetic_note
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.totals import totals
from rl_reward_pipeline.store.trajectories import load_tasks


def stored_synthetic_note(store: Store) -> str:
    """Empty if every stored run is real."""
    with store.read() as connection:
        tasks = load_tasks(connection, example_task_ids())
    return synthetic_note((run for task in tasks for run in task), totals(store).trajectories)
