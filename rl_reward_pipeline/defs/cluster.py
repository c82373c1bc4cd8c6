"""Where steps are executed: in the run's own process, or on Celery workers."""

from importlib.util import find_spec
from typing import Any

import dagster as dg

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.pipeline.config import Config

_QUEUE = "dagster"


def executor(config: Config) -> dg.ExecutorDefinition:
    if config.cluster.broker is None:
        return dg.in_process_executor
    arguments = _celery_arguments(config)
    from dagster_celery import celery_executor

    configured: dg.ExecutorDefinition = celery_executor.configured(arguments)
    return configured


def run_worker(config: Config, name: str, processes: int) -> None:
    """Execute steps from the broker until stopped."""
    arguments = _celery_arguments(config)
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app(arguments)
    create_task(app)
    options = [f"--hostname={name}@%h", f"--queues={_QUEUE}", f"--concurrency={processes}"]
    app.worker_main(["worker", *options, "--loglevel=INFO", "--without-mingle", "--without-gossip"])


def _celery_arguments(config: Config) -> dict[str, Any]:
    cluster = config.cluster
    if cluster.broker is None:
        raise UsageError(f"{config.file} has no cluster.broker, so there is nothing to work for.")
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise UsageError("A cluster needs its extra: pip install '.[cluster]' in the checkout.")
    return {
        "broker": cluster.broker,
        "backend": cluster.broker,
        "config_source": {
            # Steps are idempotent, so one whose worker died is simply handed out again.
            "task_acks_late": True,
            "task_reject_on_worker_lost": True,
            "worker_prefetch_multiplier": 1,
            "broker_transport_options": {
                "visibility_timeout": cluster.lost_worker_seconds,
                "unacked_restore_throttle": 1,
                "max_retries": 3,
            },
        },
    }
