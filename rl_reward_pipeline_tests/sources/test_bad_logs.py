import bz2
import gzip
import json
import lzma
import sys

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.sources import records, unpacking
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.logs import log_files, read_log, scan_log
from rl_reward_pipeline.sources.scan import MAX_BAD_IN_A_ROW
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.log_builders import (
    only_run,
    read,
    record,
    runs_in,
    says,
    write_lines,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [', "malformed JSON"),
        ("{", "malformed JSON"),
        ('{"messages": []}\r{"messages": []}', "bare CR"),
        ("a stray print", "malformed JSON"),
        (record(outcome=float("nan")), "not a finite number"),
        (record(outcome="1,250"), "not a finite number"),
        (record(finished_at="March 5"), "not a date"),
        ({"messages": "hello"}, "not a list"),
        ({"messages": [{"content": "x"}]}, "no role"),
        ({"weather": "fine"}, "unknown format"),
        ('{"messages": [], "x": ' + "[" * 300 + "]" * 300 + "}", "nested"),
        ('{"x": ' + "[" * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_is_rejected_and_the_rest_is_read(tmp_path, line, cause, position):
    lines = [record(id="a"), record(id="b")]
    lines.insert(position, line)
    runs, (rejection,) = read(write_lines(tmp_path / "log.jsonl", *lines))
    assert [run.id for run in runs] == ["a", "b"]
    assert (rejection.origin, rejection.line) == ("log.jsonl", position + 1)
    assert cause in rejection.cause


def test_a_bad_element_of_an_array_is_rejected_with_its_line(tmp_path):
    text = json.dumps([record(id=name, outcome=name) for name in "123"], indent=1)
    text = text.replace('"outcome": "2"', '"outcome": oops')
    (tmp_path / "log.json").write_text(text)
    runs, (rejection,) = read(tmp_path / "log.json")
    assert [run.id for run in runs] == ["1", "3"]
    assert "oops" in text.splitlines()[rejection.line - 1]


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_is_read_alike_through_a_window_of_any_size(tmp_path, monkeypatch, indent):
    path = tmp_path / "log.json"
    path.write_text(
        json.dumps([record(says("é" * n), outcome=True) for n in range(9)], indent=indent)
    )
    whole = runs_in(path)
    for size in range(1, 40, 3):
        monkeypatch.setattr(records, "_CHUNK", size)
        assert runs_in(path) == whole
    assert len(whole) == 9


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", record(), record(says()))
    clean = runs_in(path)
    path.write_text("\r\n" + path.read_text().replace("\n", "\r\n\r\n  \r\n") + "?\n", "utf-8-sig")
    runs, (rejection,) = read(path)
    assert (runs, rejection.line) == (clean, 8)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "log.jsonl").write_text(json.dumps(record(says("é")), ensure_ascii=False), encoding)
    _, (rejection,) = read(tmp_path)
    assert "UTF-8" in rejection.cause


def notes_on(path, **settings):
    source, notes = LogSource(path=path, **settings), FileNotes()
    (file,) = log_files(source, path.parent)
    return list(scan_log(file, source, notes)), notes


def test_a_last_line_waits_wherever_its_writer_has_got_to(tmp_path):
    last = record(says("é😀\n"), id="b", outcome=-1.5e-7, done=True, more=[None, {}])
    path, first = tmp_path / "log.jsonl", f"{json.dumps(record())}\n".encode()
    for line in (json.dumps(last).encode(), json.dumps(last, ensure_ascii=False).encode()):
        for length in range(1, len(line) + 1):
            path.write_bytes(first + line[:length])
            items, notes = notes_on(path)
            assert notes.is_unfinished == (length < len(line)), line[:length]
            assert len(items) == notes.records == 2 - notes.is_unfinished


@pytest.mark.parametrize("line", ['{"messages": oops, "id": 1}', "Killed", '{"a": 1} and so on'])
def test_a_last_line_that_no_ending_could_mend_is_rejected(tmp_path, line):
    (tmp_path / "log.jsonl").write_text(f"{json.dumps(record())}\n{line}")
    _, (rejection,) = read(tmp_path)
    assert "malformed JSON" in rejection.cause


def test_a_log_that_grows_while_it_is_read_waits(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", record(), record())
    source, notes = LogSource(path=path), FileNotes()
    items = scan_log(log_files(source, tmp_path)[0], source, notes)
    next(items)
    path.write_text(path.read_text() * 2)
    assert (len(list(items)), notes.is_unfinished) == (1, True)


def test_megabytes_nuls_and_lone_surrogates_are_read(tmp_path):
    run = only_run(tmp_path, record(says("a\x00b\ud800" + "x" * 3_000_000), id="\x00"))
    assert run.steps[0].text.startswith("a\ufffdb\ufffdxx")
    assert "\x00" not in run.id


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_a_record_past_the_size_limit_is_refused_alone(tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(records, "_CHUNK", 100)
    both = [record(says("x" * 5000)), record(id="b")]
    path = write_lines(
        tmp_path / name, *(both if "jsonl" in name else [json.dumps(both, indent=1)])
    )
    (run,), (rejection,) = read(path)
    assert (run.id, rejection.cause) == ("b", records.TOO_LARGE)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zstd], ids=lambda one: one.__name__)
def test_a_packed_log_is_read_and_a_damaged_one_is_named(tmp_path, packer):
    path = write_lines(tmp_path / "log.jsonl", record(id="a"), record(id="b"))
    plain, packed = runs_in(path), packer.compress(path.read_bytes())
    path.write_bytes(packed)
    assert runs_in(path) == plain
    for damaged in (packed[:-9], packed[:12] + bytes(99)):
        path.write_bytes(damaged)
        assert "damaged or incomplete" in read(path)[1][-1].cause


def test_a_gzip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "FREELY_UNPACKED_BYTES", 2**20)
    (tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(b"\n" * 2**24))
    _, (rejection,) = read(tmp_path)
    assert "unpacks to more than" in rejection.cause


def test_a_file_of_nothing_but_bad_records_is_given_up(tmp_path):
    _, rejections = read(write_lines(tmp_path / "log.jsonl", *["{}"] * 2 * MAX_BAD_IN_A_ROW))
    assert len(rejections) == MAX_BAD_IN_A_ROW + 1


def test_a_rejection_holds_no_secret(tmp_path):
    lines = (
        '{"password": "hunter2Xq", oops',
        record(outcome="API_KEY=hunter2Xq"),
        '{"token": "hunter2Xq',
    )
    _, rejections = read(write_lines(tmp_path / "log.jsonl", *lines))
    assert len(rejections) == 3
    assert "hunter2Xq" not in repr(rejections)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda path: path.write_text(""), "shrank"),
        (lambda path: path.unlink(), "vanished"),
    ],
)
def test_a_log_that_changes_while_it_is_read_says_so(tmp_path, change, word):
    path = write_lines(tmp_path / "log.jsonl", record(), record())
    source = LogSource(path=tmp_path)
    (file,) = log_files(source, tmp_path)
    items = read_log(file, source)
    next(items)
    change(path)
    assert word in list(items)[-1].cause
    assert log_files(source, tmp_path) != [file]


def test_a_log_that_vanishes_before_it_is_read_says_so(tmp_path):
    source = LogSource(path=write_lines(tmp_path / "log.jsonl", record()))
    (file,) = log_files(source, tmp_path)
    file.path.unlink()
    assert "vanished" in next(read_log(file, source)).cause


@pytest.mark.parametrize("name", ["absent", "absent/*.jsonl", "*.jsonl"])
def test_a_path_that_does_not_exist_is_a_usage_error(tmp_path, name):
    with pytest.raises(UsageError):
        read(tmp_path / name)


def test_a_rejected_element_of_a_sound_array_has_its_line(tmp_path):
    text = json.dumps([record(), 7, record(outcome="maybe"), record(says())], indent=1)
    (tmp_path / "log.json").write_text(f"\n{text}")
    runs, rejections = read(tmp_path / "log.json")
    starts = [n for n, line in enumerate(text.splitlines(), 2) if line in (" {", " 7,")]
    assert (len(runs), [one.line for one in rejections]) == (2, starts[1:3])
