"""What a command writes to Dagster's files, Dagster reads as its own."""

import sqlite3
from contextlib import closing

import dagster as dg

from rl_reward_pipeline.defs.connections import keeping_connections


@dg.asset(check_specs=[dg.AssetCheckSpec("is_full", asset="shelf")])
def shelf():
    return dg.MaterializeResult(
        metadata={"books": 3}, check_results=[dg.AssetCheckResult(passed=False)]
    )


def layout(file):
    with closing(sqlite3.connect(file)) as database:
        queries = ("SELECT name, sql FROM sqlite_master", "SELECT * FROM alembic_version")
        return [sorted(database.execute(query)) for query in (*queries, "PRAGMA journal_mode")]


def test_a_run_is_stored_as_dagster_would_store_it(tmp_path):
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        usual = dg.materialize([shelf], instance=instance).run_id
        with keeping_connections(instance):
            ours = dg.materialize([shelf], instance=instance).run_id
            assert instance.all_logs(usual)
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        kinds = [[one.dagster_event_type for one in instance.all_logs(id)] for id in (usual, ours)]
        assert kinds[0] == kinds[1] and dg.DagsterEventType.ASSET_CHECK_EVALUATION in kinds[0]
        assert instance.get_latest_materialization_event(shelf.key).run_id == ours
    files = [tmp_path / "history" / "runs" / f"{run_id}.db" for run_id in (usual, ours)]
    assert layout(files[0]) == layout(files[1])
    assert files[1].stat().st_size < files[0].stat().st_size / 2
