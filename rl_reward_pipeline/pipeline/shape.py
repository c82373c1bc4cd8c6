"""Storing each run's raw, shaped and final outcome."""

from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.shaping.shape import shape
from rl_reward_pipeline.store.shaped_outcomes import save_shapings, unshaped_runs

_BATCH_RUNS = 2000


def shape_outcomes(project: Project) -> int:
    """Shape the runs that are new, or were shaped under other settings. Returns how many."""
    settings = project.config.shaping
    key = settings.fingerprint()
    waiting = unshaped_runs(project.store, key)
    for start in range(0, len(waiting), _BATCH_RUNS):
        batch = waiting[start : start + _BATCH_RUNS]
        save_shapings(project.store, batch, key, lambda run: shape(run, settings))
    return len(waiting)
