import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.evaluation.results import LabelSummary
from rl_reward_pipeline.sources.labels import match_labels, read_label_rows

HEADER = "trajectory_id,step_index,label\n"
EXPECTED = {("007", 0): True, ("007", 1): False}


def labels_in(folder, content, name="labels.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return match_labels(read_label_rows(path), {"007": 3, "12": 1})


@pytest.mark.parametrize(
    ("good", "bad"),
    [("good", "bad"), ("1", "0"), ("+1", "-1"), ("TRUE", "False"), ("1.0", "0.0"), (" Yes", "no ")],
)
def test_spellings_of_a_label(tmp_path, good, bad):
    assert labels_in(tmp_path, f"{HEADER}007,0,{good}\n007,1.0,{bad}\n").good == EXPECTED


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    text = (
        "\ufeffReviewed steps;;;\r\n\r\nLabel;Trajectory_ID;Step_Index;Note\r\n"
        "Good;007;0;\r\n;;;\r\nBad;007;1;loops, twice\r\n"
    )
    assert labels_in(tmp_path, text).good == EXPECTED


def test_json_lines_may_hold_numbers_and_booleans(tmp_path):
    rows = [("007", 0, True), ("007", 1, 0), (12, 0, None)]
    keys = HEADER.strip().split(",")
    text = "\n".join(json.dumps(dict(zip(keys, row, strict=True))) for row in rows)
    found = labels_in(tmp_path, text, "labels.jsonl")
    assert (found.good, found.neutral, found.unknown_steps) == (EXPECTED, 1, [])


def test_zero_is_neutral_between_minus_one_and_one(tmp_path):
    found = labels_in(tmp_path, f"{HEADER}007,0,1\n007,1,-1\n007,2,0\n")
    assert (found.good, found.neutral) == (EXPECTED, 1)


def test_rows_that_cannot_be_used_are_counted_and_named(tmp_path):
    rows = ["007,0,good", "007,1,bad", "007,1,bad", "nobody,0,good", "007,3,good", "007,-1,good"]
    rows += ["007,two,good", "007,2,0.4", "12,0,good", "12,0,bad"]
    found = labels_in(tmp_path, HEADER + "\n".join(rows))
    summary = LabelSummary.of(found, "matched_on_outcome")
    assert found.good == EXPECTED
    assert (summary.unknown_steps, summary.unreadable) == (3, 3)
    assert summary.problems[0] == "labels.csv:5: there is no run 'nobody'"


@pytest.mark.parametrize(
    ("content", "cause"), [(HEADER, "no labels"), ("trajectory_id,label\na,good\n", "step_index")]
)
def test_a_file_of_no_use_names_the_cause(tmp_path, content, cause):
    with pytest.raises(RewardPipelineError, match=cause):
        labels_in(tmp_path, content)


CELLS = st.sampled_from(["007", "0", "-1", "1e999", "9" * 5000, "٣", "good", '"', ""]) | st.text()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=4).map(",".join), max_size=5), st.binary(max_size=8))
def test_any_content_gives_labels_or_our_own_error(tmp_path_factory, lines, tail):
    rest = "\n".join(lines).encode() + tail
    try:
        found = labels_in(tmp_path_factory.getbasetemp(), f"{HEADER}007,2,bad\n".encode() + rest)
    except RewardPipelineError:
        assert not rest.isascii() or set(rest) & set(b'"\x00'), "plain rows spoil no other"
        return
    assert found.good["007", 2] is False
    assert all(run_id in ("007", "12") and 0 <= index < 3 for run_id, index in found.good)
