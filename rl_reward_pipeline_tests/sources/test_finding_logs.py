from pathlib import Path

from rl_reward_pipeline.sources.logs import log_files
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.log_builders import read, record, runs_in, write_lines


def test_what_is_plainly_no_log_is_passed_over_and_the_doubtful_rejected(tmp_path):
    silent = "README.txt", "notes.md", "rl_reward.toml", ".rl_reward/a.json", "reports/a.json"
    for name in (*silent, "notes.txt"):
        write_lines(tmp_path / name, "Some words.", "More words.")
    write_lines(tmp_path / "deep/log.jsonl", record())
    (tmp_path / "empty.jsonl").touch()
    runs, (rejection,) = read(tmp_path, tmp_path)
    assert (len(runs), rejection.origin) == (1, "notes.txt")
    assert "unknown format" in rejection.cause


def test_a_glob_picks_files_also_under_a_folder_with_brackets(tmp_path):
    for name in ("a.jsonl", "deep/b.jsonl", "c.json"):
        write_lines(tmp_path / "runs [old]" / name, record(id=name))
    runs = runs_in(tmp_path / "runs [old]/**/*.jsonl")
    assert [run.id for run in runs] == ["a.jsonl", "deep/b.jsonl"]


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    outside = write_lines(tmp_path / "private/log.jsonl", record())
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/link.jsonl").symlink_to(outside)
    (tmp_path / "logs/folder").symlink_to(outside.parent)
    (tmp_path / "logs/loop").symlink_to(tmp_path / "logs/loop")
    runs, (rejection,) = read(tmp_path / "logs")
    assert runs == []
    assert "outside" in rejection.cause


def test_markdown_is_an_instruction_file_where_there_are_no_logs(tmp_path):
    path = write_lines(tmp_path / "task.md", "## Step 1: List", "```bash", "ls", "```")
    assert runs_in(tmp_path)[0].steps[0].kind == runs_in(path)[0].steps[0].kind == "bash"


def test_a_run_has_one_id_however_its_path_is_typed(tmp_path, monkeypatch):
    write_lines(tmp_path / "logs/a.jsonl", record())
    monkeypatch.chdir(tmp_path)
    spellings = tmp_path / "logs", Path("logs/a.jsonl"), Path("logs/../logs"), Path("logs/*.jsonl")
    assert len({runs_in(path, root=tmp_path)[0].id for path in spellings}) == 1


def test_the_fingerprint_follows_the_file_the_side_table_and_the_settings(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", record())
    table = write_lines(tmp_path / "outcomes.csv", "id,outcome")

    def fingerprint(**settings):
        return log_files(LogSource(path=log, outcomes=table, **settings), tmp_path)[0].fingerprint

    seen = {fingerprint(), fingerprint(), fingerprint(success_at=0.5)}
    write_lines(table, "id,outcome", "a,1")
    seen.add(fingerprint())
    write_lines(log, record(), record())
    assert len(seen | {fingerprint()}) == 4
