"""A log that is scanned in pieces gives what it gives whole."""

import gzip
import json
import pickle
import random

import pytest

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.sources import pieces, scan
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.logs import log_files, scan_log
from rl_reward_pipeline.sources.pieces import CutLog, scan_piece
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.formats.examples import EXAMPLES
from rl_reward_pipeline_tests.sources.formats.more_examples import MORE_EXAMPLES
from rl_reward_pipeline_tests.sources.log_builders import record, says, user, write_lines


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 400)
    monkeypatch.setattr(scan, "MAX_BAD_IN_A_ROW", 7)


def sent(value):
    return pickle.loads(pickle.dumps(value))


def as_it_is(found):
    return found


def whole_and_joined(source, file, prepare=as_it_is):
    whole_notes, notes, log = FileNotes(), FileNotes(), CutLog.of(file, source)
    whole = list(scan_log(file, source, whole_notes))
    scanned = [sent(scan_piece(sent(piece), as_it_is)) for piece in log.pieces()]
    assert len(scanned) > 1
    joined = list(log.join(scanned, prepare, notes))
    return (whole, repr(whole_notes)), (joined, repr(notes))


def random_lines(rng):
    few = rng.randrange(3)
    return rng.choice(
        [
            [record(id=f"run-{rng.randrange(20)}", outcome=few)],
            [record(user(), says(f"It is {few}."))],
            [record(user(), says(f"It is {few}."), outcome="soon" if few else "error")],
            [[record(), record(), record(task_id=few)]],
            [record(user(), {"role": f"role {rng.randrange(9)}", "content": "Hi."}, says())],
            [{"type": "message", "role": "assistant", "content": "Alone."}],
            ['{"messages": [', "", "  ", "{}"][: few + 2],
            ["{}"] * rng.randrange(5),
            rng.choice([*EXAMPLES.values(), *MORE_EXAMPLES.values()]),
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_the_pieces_give_the_runs_rejections_and_notes_of_the_whole(tmp_path, seed):
    rng = random.Random(seed)
    lines = [line for _ in range(40) for line in random_lines(rng)]
    path = write_lines(tmp_path / "log.jsonl", *[record()] * 4, *lines)
    data = path.read_bytes()[: -rng.randrange(1, 30)]
    path.write_bytes(data if seed % 3 else gzip.compress(data)[: None if seed % 2 else -60])
    source = LogSource(path=path)
    if seed % 4 == 0:
        found = scan_log(log_files(source, tmp_path)[0], source, FileNotes())
        ids = [one.run.id for one in found if not isinstance(one, Rejection)]
        table = write_lines(tmp_path / "table.csv", "id,outcome", *(f"{i},1" for i in ids[::2]))
        source = LogSource(path=path, outcomes=table)
    whole, joined = whole_and_joined(source, log_files(source, tmp_path)[0])
    assert len(whole[0]) > 4
    assert joined == whole


def test_only_a_line_that_depends_on_an_earlier_piece_is_read_again(tmp_path):
    lines = [record(), *(record(id=number) for number in range(20)), record()]
    source, again = LogSource(path=write_lines(tmp_path / "log.jsonl", *lines)), []
    whole_and_joined(source, *log_files(source, tmp_path), prepare=again.append)
    assert [found.run.id[-2:] for found in again] == ["~2"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([record()] * 9, indent=1),
        f"{json.dumps(says())}\n" * 50,
        "Plain text.\n" * 99,
        json.dumps(record()),
    ],
    ids=["document", "events", "no log", "small"],
)
def test_other_files_are_not_cut(tmp_path, text):
    (tmp_path / "log.json").write_text(text)
    source = LogSource(path=tmp_path / "log.json")
    assert CutLog.of(*log_files(source, tmp_path), source) is None
