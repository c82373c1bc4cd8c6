"""The daemon's loop in this process: real sensors, schedules, jobs and instance, and our clock."""

import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest import mock

import dagster as dg

from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.defs.step_scores import STEP_SCORES, day_partitions
from rl_reward_pipeline.defs.ui_record import UiRecord, save_ui
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline_tests.projects import history, write_config, write_log

SENSORS = ("changed_logs_sensor", "stale_days_sensor", "new_scores_sensor")
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
TODAY = datetime.now(UTC).date()
DAYS = [str(TODAY.fromordinal(TODAY.toordinal() - back)) for back in range(4, -1, -1)]


def recent_history(*arguments, **options):
    """On the first three of `DAYS`, which leaves yesterday and today empty."""
    for run in history(*arguments, **options):
        yield run | {"finished_at": f"{DAYS[int(run['finished_at'][8:10]) - 1]}T10:00:00Z"}


def write_project(folder, more="", tasks=6):
    write_log(folder, recent_history(tasks))
    return write_config(folder, f"[automation]\nfirst_day = {DAYS[0]}\n{more}")


def failing(name, error):
    """While it lasts, that function of `defs` raises."""
    return mock.patch(f"rl_reward_pipeline.defs.{name}", side_effect=error)


class Daemon:
    def __init__(self, config_file, instance):
        self.config, self.instance = load_config(config_file), instance
        self.definitions = build_definitions(self.config)
        self.cursors, self.reasons = {}, {}

    def tick(self, name):
        """The sensor's requests."""
        context = dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=self.definitions
        )
        found = self.definitions.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name], self.reasons[name] = found.cursor, found.skip_message
        for event in found.asset_events:
            self.instance.report_runless_asset_event(event)
        return found.run_requests or []

    def execute(self, job_name, run_config=None, **options):
        job = self.definitions.resolve_job_def(job_name)
        return job.execute_in_process(
            {**(run_config or job.run_config or {}), **QUIET},
            self.instance,
            raise_on_error=False,
            **options,
        )

    def turn(self, *sensors):
        """Each sensor looks once, and what it asks for is done. Returns those jobs' names."""
        done = []
        for request in (one for name in sensors or SENSORS for one in self.tick(name)):
            options = {"tags": request.tags, "asset_selection": request.asset_selection}
            self.execute(request.job_name, request.run_config, **options)
            done.append(request.job_name)
        return done

    def settle(self):
        done = []
        while now := self.turn():
            done += now
            assert len(done) < 12, done
        return done

    def alert(self, times=1):
        """Tells `run_failure_sensor` of each time that the latest run was failed."""
        (run,), name = self.instance.get_runs(limit=1), "run_failure_sensor"
        endings = self.instance.all_logs(run.run_id, dg.DagsterEventType.RUN_FAILURE)
        assert len(endings) == times
        for ending in endings:
            event = ending.dagster_event
            context = dg.build_run_status_sensor_context(name, event, self.instance, run)
            self.definitions.resolve_sensor_def(name)(context)

    def restart(self):
        save_ui(self.config, UiRecord(os.getpid(), time.time()))

    def colours(self):
        partitions = day_partitions(self.config)
        keys = partitions.get_partition_keys()
        found = self.instance.get_status_by_partition(STEP_SCORES, keys, partitions) or {}
        return [found[key].value if found.get(key) else "MISSING" for key in keys]

    def shown(self, asset, day=None):
        """The latest metadata, with each table as a list of dicts."""
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=day and [day])
        (record,) = self.instance.fetch_materializations(wanted, limit=1).records
        return {
            name: [row.data for row in value.records]
            if isinstance(value, dg.TableMetadataValue)
            else value.value
            for name, value in record.asset_materialization.metadata.items()
        }

    def check(self, asset, name):
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation


@contextmanager
def simulated(config_file):
    with dg.DagsterInstance.ephemeral() as instance:
        yield Daemon(config_file, instance)
