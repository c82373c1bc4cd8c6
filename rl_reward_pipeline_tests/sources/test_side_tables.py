import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.tables import Row, Spellings, scan_rows
from rl_reward_pipeline_tests.sources.formats.examples import EXAMPLES
from rl_reward_pipeline_tests.sources.log_builders import read, record, runs_in, write_lines


def read_with(folder, table, **settings):
    write_lines(folder / "log.jsonl", *(record(id=name, task_id="t") for name in "abc"))
    (folder / "table.txt").write_bytes(table.encode())
    runs, rejections = read(folder, outcomes=folder / "table.txt", **settings)
    return [run.outcome for run in runs], rejections


@pytest.mark.parametrize(
    "table",
    [
        "id,outcome\na,1\nb,0.5\n",
        "\ufeffResults, March\r\n\r\nRun ID;Note;Outcome\r\na;x, y;TRUE\r\n;;\r\nb;;0,5\r\nc;;\r\n",
        'sep=\t\ntrajectoryId\treward\n"a"\t 1.0\nb\t.5',
        ",outcome\na,100%\nb,1/2\nc,nan\n",
        ",run_id,Passed,\n0,a,correct,\n1,b,partial,\n2,c,<NA>,\n",
        ",Outcome,\nid,outcome,note\na,Pass.,\nb,\uff10.5,\n```\n",
        '{"a": true, "b": 0.5, "c": null}',
        '{"id": "a", "outcome": true}\n\n{"id": "b", "outcome": "0.5"}\n',
        '[\n {"id": "a", "score": 1},\n {"id": "b", "score": 0.5}\n]',
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    assert read_with(tmp_path, table) == ([1, 0.5, None], [])


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("index", [None, "named", "unnamed"])
def test_tables_as_pandas_saves_them(tmp_path, orient, index):
    frame = pd.DataFrame({"id": list("abc"), "reward": [1, 0.5, None]})
    if index and orient != "records":
        frame = frame.set_index("id").rename_axis("id" if index == "named" else None)
    for table in (frame.to_json(orient=orient), frame.to_csv()):
        assert read_with(tmp_path, table) == ([1, 0.5, None], [])


def test_an_id_is_found_in_another_spelling_unless_two_have_it():
    ids = Spellings({"7", "caf\u00e9", "01", "001"})
    found = [ids.find(name) for name in ("7.0", "cafe\u0301", "01", "1", "7.5")]
    assert found == ["7", "caf\u00e9", "01", None, None]


def test_a_workbook_is_named_as_one(tmp_path):
    with pytest.raises(UsageError, match="workbook; save the table as CSV"):
        read_with(tmp_path, "PK\x03\x04")


def test_a_table_may_name_tasks_and_its_own_column(tmp_path):
    table = "task_id,outcome,Checked By Hand\nt,0,1\n"
    assert read_with(tmp_path, table, outcome_name="Checked by hand") == ([1, 1, 1], [])


def test_bad_and_contradicting_rows_are_rejected_with_their_lines(tmp_path):
    outcomes, rejections = read_with(tmp_path, "id,outcome\na,maybe\nb,1\nb,0\nc,0,5\nc,1\n")
    assert outcomes == [None, None, 1]
    assert [rejection.line for rejection in rejections] == [2, 4, 5]


def test_a_table_without_the_columns_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="no header row"):
        read_with(tmp_path, "name,colour\na,red\n")


def test_a_swe_bench_report_gives_outcomes_but_not_for_harness_failures(tmp_path):
    endings = {"a": "Submitted", "b": "LimitsExceeded", "c": "Timeout", "d": "Submitted"}
    for name, status in endings.items():
        log = EXAMPLES["mini_swe_agent"][0] | {"info": {"exit_status": status}}
        write_lines(tmp_path / f"{name}.traj.json", log)
    report = {"resolved_ids": ["a"], "empty_patch_ids": ["b", "c"], "error_ids": ["d"]}
    (tmp_path / "report.json").write_text(json.dumps(report, indent=2))
    runs = runs_in(tmp_path, outcomes=tmp_path / "report.json")
    assert [run.outcome for run in runs] == [1, 0, None, None]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["id,x\n", *',;\t"\r\n\x00a1{}[:é'])).map("".join))
def test_any_text_after_a_row_spares_that_row_or_gives_our_own_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(f"id,x\nfirst,1\n{text}".encode())
    try:
        first, *rest = scan_rows(path, ["id"])
    except DataError:
        assert set(text) & set('"\x00'), "only a quote or a NUL can spoil the whole table"
    else:
        assert first.cells == {"id": "first", "x": "1"}
        assert all(row.cells.keys() == {"id", "x"} for row in rest if isinstance(row, Row))
