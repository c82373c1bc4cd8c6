from rl_reward_pipeline.survey.findings import ROWS
from rl_reward_pipeline_tests.projects import history, write_log
from rl_reward_pipeline_tests.repositories import PLAIN, RND, STEP_REWARDS, commit, write_files


def test_given_repositories_need_no_configuration_and_leave_no_state(cli, tmp_path):
    head = commit(tmp_path / "lib", {"rnd.py": RND, "requirements.txt": "torch==2.4.0"})
    write_files(tmp_path / "plain", {"a.py": PLAIN, "requirements.txt": "torch>=2.6"})
    done = cli(
        "survey", "lib", "absent", "plain", "--json", cwd=tmp_path, env={"PIP_NO_INDEX": "1"}
    )
    lib, absent, plain = done.rows
    assert (lib["name"], lib["commit"], tuple(lib["features"])) == ("lib", head, ROWS)
    cited = lib["features"]["Exploration incentives"]["evidence"][0]
    assert (cited["file"], cited["line"], cited["symbol"]) == ("rnd.py", 4, "RND")
    assert lib["dependencies"]["torch"] == "==2.4.0"
    assert plain["dependencies"]["cannot_share_with"] == {"lib": ["torch"]}
    assert absent["error"] and "could not survey absent" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lib", "plain"]


def test_strict_fails_on_an_unread_repository_and_a_wrong_url_is_not_echoed(cli, tmp_path):
    assert "not read" in cli("survey", "absent", "--strict", cwd=tmp_path, expect=1).stdout
    refused = cli("survey", "me:hunter2-token@127.0.0.1/lib", cwd=tmp_path, expect=2)
    assert "repository 1" in refused.stderr and "hunter2" not in refused.stderr


def test_a_run_surveys_past_a_broken_repository_and_reports_what_it_measured(cli, tmp_path):
    commit(tmp_path / "lib", {"steps.py": STEP_REWARDS})
    write_log(tmp_path, history(tasks=12))
    settings = 'repositories = ["absent", "lib"]\n[[sources]]\npath = "logs"'
    write_files(tmp_path, {"rl_reward.toml": settings})
    summary = cli("run", "--json", cwd=tmp_path).json
    assert [line.split()[0] for line in summary["unreachable_repositories"]] == ["absent"]
    assert "citations_resolve" not in str(summary["failed_checks"])
    report = (tmp_path / "reports" / "RESEARCH_REPORT.md").read_text()
    assert "`compute_step_rewards`" in report and "**Measured** with `process`" in report
    assert (tmp_path / "reports" / "COMPARISON_MATRIX.html").exists()
    again = cli("survey", cwd=tmp_path)
    assert "Analysing" not in again.stderr and "Step-level rewards" in again.stdout
