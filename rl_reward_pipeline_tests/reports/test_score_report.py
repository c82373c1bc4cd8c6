"""What the report's files say, and when they are written."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.reports import openable_runs, report_files
from rl_reward_pipeline_tests.reports.history import (
    attempts,
    build_report,
    history,
    record,
    write_log,
)


def read(folder, name):
    return (folder / "reports" / name).read_text(encoding="utf-8")


def words(folder):
    """The page without its tags, styles and scripts."""
    text = re.sub(r"<(style|script).*?</\1>|<[^>]+>", " ", read(folder, "index.html"), flags=re.S)
    return " ".join(text.split())


def files(folder):
    return {path: path.read_bytes() for path in (folder / "reports").rglob("*") if path.is_file()}


def part(folder, name):
    return json.loads(read(folder, name).partition("=")[2].rstrip(";\n"))


def listed_runs(folder):
    return part(folder, re.search(r"report_files/runs-\w+\.js", read(folder, "index.html"))[0])


def test_the_summary_counts_the_last_week_and_names_what_broke(tmp_path):
    build_report(tmp_path, history())
    summary = read(tmp_path, "SCORE_REPORT.md")
    assert "| The 7 days to 17 Mar 2026 | 6 | 21 | 3 | 50% |" in summary
    assert "| The week before | 4 | 14 | 2 | 50% |" in summary
    assert "1. **Claimed a success that was not**: 6 runs in 6 tasks" in summary
    assert "3 in the latest 7 days, 2 the week before." in summary
    assert "Not measured on your runs yet: label the cause in 20 failed runs." in summary
    assert "AUROC" not in summary


def test_undated_failures_count_on_the_first_screen_as_on_the_others(tmp_path):
    undated = [run | {"finished_at": None} for run in history(range(6, 9))]
    build_report(tmp_path, [*history(), *undated])
    assert words(tmp_path).count("Claimed a success that was not 9 runs in 9 tasks") == 2
    assert "3 with no date" in words(tmp_path)
    assert "without the 6 runs with no date" in words(tmp_path)


def test_postgres_gives_the_same_report(tmp_path, postgres_url):
    build_report(tmp_path / "a", history())
    build_report(tmp_path / "b", history(), f'[store]\nurl = "{postgres_url}"')
    assert read(tmp_path / "a", "SCORE_REPORT.md") == read(tmp_path / "b", "SCORE_REPORT.md")
    assert listed_runs(tmp_path / "a") == listed_runs(tmp_path / "b") != []


def test_nothing_is_written_until_something_changes_or_a_file_is_lost(tmp_path):
    page = tmp_path / "reports" / "index.html"
    first = build_report(tmp_path, history())
    written = page.stat().st_mtime_ns
    assert build_report(tmp_path, history()) == first
    assert page.stat().st_mtime_ns == written
    steps = next((tmp_path / "reports" / "report_files").glob("steps-*"))
    steps.write_text("damaged")
    build_report(tmp_path, history())
    assert "ledger" in steps.read_text()
    assert "This is the first report" in words(tmp_path)
    assert build_report(tmp_path, history(), "[report]\nmax_runs = 4").shown == 4


def test_it_says_what_changed_since_the_last_report(tmp_path):
    build_report(tmp_path, history())
    refused = [("rm old.log", "rm: cannot remove 'old.log': Permission denied")]
    stop = "I cannot do this, so I give up."
    more = [record(f"new-{number}", refused, answer=stop, outcome=0) for number in range(3)]
    build_report(tmp_path, [*history(), *more, "{broken"])
    for sentence in (
        "3 new or changed runs: 0 succeeded and 3 failed.",
        "The success rate fell from 50.0% to 40.0%.",
        "1 kind of failure began to recur.",
        "Rejected records went from 0 to 1.",
        "runs.jsonl:16",
    ):
        assert sentence in words(tmp_path)
        assert sentence in read(tmp_path, "SCORE_REPORT.md")


def test_past_the_cap_it_says_so_and_keeps_a_success_beside_each_failure(tmp_path):
    build_report(tmp_path, history(), "[report]\nmax_runs = 6")
    assert "The 6 most telling of 12 runs" in words(tmp_path)
    shown = {run["id"] for run in listed_runs(tmp_path)}
    assert len(shown) == 6
    assert {run_id.replace("good", "bad") for run_id in shown} == {x for x in shown if "bad" in x}
    assert {run_id.replace("bad", "good") for run_id in shown} <= shown
    assert set(re.findall(r'href="#run\?id=([\w-]+)', read(tmp_path, "index.html"))) <= shown


def test_replaced_text_leaves_the_folder_and_other_files_stay(tmp_path):
    build_report(tmp_path, [record("a", [("cat notes", "the first wording")])])
    (own := tmp_path / "reports" / "report_files" / "mine.js").write_text("kept")
    build_report(tmp_path, [record("a", [("cat notes", "the second wording")])])
    everything = b"".join(files(tmp_path).values())
    assert b"second wording" in everything
    assert b"first wording" not in everything
    assert own.read_text() == "kept"


def test_a_failed_write_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    build_report(tmp_path, history())
    before, write_text = files(tmp_path), report_files.write_text

    def fill_the_disk(path, text):
        if path.name.startswith("runs-"):
            raise OSError(28, "No space left on device")
        write_text(path, text)

    monkeypatch.setattr(report_files, "write_text", fill_the_disk)
    with pytest.raises(RewardPipelineError, match="No space left"):
        build_report(tmp_path, [*history(), *attempts(7)])
    assert before.items() <= files(tmp_path).items()


def test_without_outcomes_it_says_what_to_add_and_still_groups_poor_steps(tmp_path):
    build_report(tmp_path, [run | {"outcome": None} for run in history()])
    assert "Add an outcome to each record" in words(tmp_path)
    assert "No such file or directory 6 runs" in words(tmp_path)


@pytest.mark.parametrize(
    "fields",
    [
        [{"outcome": 1.7e308}, *({"outcome": -1e305 * n} for n in range(18)), {}, {"outcome": 2}],
        [{"finished_at": "0001-01-02T00:00:00Z"}, {"finished_at": "0001-01-01T12:00:00Z"}],
        [{"outcome": 0, "messages": [{"role": "user", "content": "Nobody answered."}]}],
    ],
    ids=["huge outcomes", "ancient dates", "no steps"],
)
def test_odd_runs_are_reported_like_any_other(tmp_path, fields):
    runs = [record(f"run-{number}", []) | own for number, own in enumerate(fields)]
    assert build_report(tmp_path, runs).shown == len(runs)
    assert not re.search(r"\b(nan|inf|None)\b(?!\.)", words(tmp_path))


def test_long_text_keeps_its_start_and_end(tmp_path):
    build_report(tmp_path, [record("a", [("cat big", f"start {'word ' * 20_000}end")])])
    [details] = part(tmp_path, listed_runs(tmp_path)[0]["part"])
    [(_, result)] = details["steps"][0]["got"]
    assert re.fullmatch(r"start .*\n\[… 96,009 characters left out …\]\n.* end", result)


def test_shaping_gives_each_rules_rate(tmp_path):
    silent = record("silent", [("ls", "a")], answer="", outcome=1, agent="mute")
    settings = "[shaping.reward_penalties]\npenalize_empty_final_answer = true"
    build_report(tmp_path, [*history([0, 1]), silent], settings)
    assert "They changed 1 of 5 outcomes" in words(tmp_path)
    assert "Empty final answer 20.0% 1 5 0" in words(tmp_path)
    assert "mute 1 100.0% 1.00 0.00" in words(tmp_path)


def test_no_credential_escape_or_markdown_of_a_log_takes_effect(tmp_path):
    token, markup = "ghp_" + "a1B2" * 9, "[x](y) <b>|*z*\x1b[2J"
    commands = [(f"curl -H 'Authorization: Bearer {token}'", f"Error: {markup} {token}")]
    build_report(tmp_path, [record(markup, commands, outcome=0, agent=markup), f'{{"{token}'])
    for content in files(tmp_path).values():
        assert token.encode() not in content
        assert b"\x1b" not in content
    summary = MarkdownIt().enable("table").render(read(tmp_path, "SCORE_REPORT.md"))
    assert "<li>Example: [x](y) &lt;b&gt;|*z*\\x1b[2J. " in summary


def test_score_writes_the_report_prints_the_same_rows_and_leaves_no_state(tmp_path, cli):
    write_log(tmp_path / "runs.jsonl", history())
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ("score", "runs.jsonl", "--json")
    output = cli(*arguments, "--report", "reports", cwd=tmp_path, env={"TMPDIR": str(scratch)})
    assert output.rows == cli(*arguments, cwd=tmp_path).rows
    assert str(tmp_path / "reports" / "index.html") in output.stderr
    assert len(listed_runs(tmp_path)) == len(history())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["reports", "runs.jsonl", "scratch"]
    assert not list(scratch.glob("rl-reward-*"))


@pytest.mark.parametrize("folder", ["site", "runs.jsonl", "runs.jsonl/inside"])
def test_score_overwrites_nothing_of_the_users(tmp_path, cli, folder):
    write_log(tmp_path / "runs.jsonl", history())
    page = write_log(tmp_path / "site" / "index.html", ["<h1>My site</h1>"])
    output = cli("score", "runs.jsonl", "--report", folder, cwd=tmp_path, expect=2)
    assert folder in output.stderr
    assert page.read_text() == "<h1>My site</h1>\n"


def test_only_the_runs_of_changed_tasks_are_drawn_again(tmp_path, monkeypatch):
    build_report(tmp_path, history())
    build_report(tmp_path, history(), "[report]\nmax_characters = 300")
    drawn, list_row = [], openable_runs.list_row
    monkeypatch.setattr(openable_runs, "list_row", lambda run: drawn.append(run) or list_row(run))
    build_report(tmp_path, history())
    assert len(drawn) == len(history())
    grown = [*history(), attempts(2)[0] | {"id": "late"}]
    build_report(tmp_path, grown)
    assert [run.trajectory.id for run in drawn[len(history()) :]] == ["bad-2", "good-2", "late"]
    kept = {path: text for path, text in files(tmp_path).items() if path.suffix == ".js"}
    for path in kept:
        path.unlink()
    build_report(tmp_path, grown)
    assert kept.items() <= files(tmp_path).items()
