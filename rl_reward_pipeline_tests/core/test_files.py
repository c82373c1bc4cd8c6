import errno
import os

import pytest

from rl_reward_pipeline.core.files import atomic_path, write_text


def test_a_reader_sees_the_old_file_until_the_new_one_is_whole(tmp_path):
    file = tmp_path / "report.md"
    write_text(file, "old")
    with atomic_path(file) as partial:
        partial.write_text("new")
        assert file.read_text() == "old"
    assert file.read_text() == "new"


def test_a_failed_write_leaves_only_the_old_file(tmp_path):
    file = tmp_path / "report.md"
    write_text(file, "old")
    with pytest.raises(OSError, match="full"), atomic_path(file) as partial:
        partial.write_text("half")
        raise OSError("the disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_names_the_file(tmp_path):
    with (
        pytest.raises(OSError, match=r"No space.*report\.md'"),
        atomic_path(tmp_path / "report.md"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_what_a_killed_writer_left_is_swept_but_a_live_ones_file_is_not(tmp_path):
    dead, live = tmp_path / ".a.md.1.partial", tmp_path / ".a.md.2.partial"
    dead.touch()
    live.touch()
    os.utime(dead, (0, 0))
    write_text(tmp_path / "a.md", "")
    assert (dead.exists(), live.exists()) == (False, True)
