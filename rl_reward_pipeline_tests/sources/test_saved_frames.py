"""Logs and tables that went through pandas or a spreadsheet."""

import pandas as pd
import pytest

from rl_reward_pipeline_tests.sources.log_builders import only_run, record, runs_in


@pytest.mark.parametrize("layout", ["columns", "split", "index", "records", "table"])
def test_a_data_frame_of_runs_is_read_in_any_layout(tmp_path, layout):
    frame = pd.DataFrame([record(id="a", outcome=0), record(id="b", outcome=1)])
    frame.to_json(tmp_path / "runs.json", orient=layout)
    assert {run.id: run.outcome for run in runs_in(tmp_path)} == {"a": 0, "b": 1}


@pytest.mark.parametrize(
    ("fields", "table"),
    [
        ({"id": 1001}, 'id,passed\n"1,001",no\n'),
        ({"run_id": "r"}, "run_id,passed\nr,I\n"),
        ({"id": "r"}, "Unnamed: 0,status\nr,failed\n"),
    ],
)
def test_a_side_table_finds_a_run_by_any_name_that_its_record_has(tmp_path, fields, table):
    (tmp_path / "grades.csv").write_text(table)
    assert only_run(tmp_path, record(**fields), outcomes=tmp_path / "grades.csv").outcome == 0
