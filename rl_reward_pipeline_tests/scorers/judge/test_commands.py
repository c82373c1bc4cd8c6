import json

from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline_tests.llm.fake_server import graded, refusal

FAILED_WITH_NULL_RESULT = 7


def configure(folder, server, source):
    (folder / "rl_reward.toml").write_text(
        f'repositories = []\n[[sources]]\n{source}\n[scorers]\nenabled = ["hindsight", "judge"]\n'
        f'[scorers.judge]\nbase_url = "{server.url}"\nmodel = "test"\nretries = 0\n'
    )


def test_a_failed_queue_task_with_no_result_gets_a_score_for_each_step(cli, server, tmp_path):
    write_example_queue(tmp_path)
    configure(tmp_path, server, 'url = "sqlite:///queue.db"\ninstruction_root = "tasks"')
    rows = cli("task", FAILED_WITH_NULL_RESULT, "--scorer", "judge", "--json", cwd=tmp_path).rows
    assert [row["reward"] for row in rows] == [0.75] * len(rows) != []
    log = server.requests[0].log
    assert log["task"] and log["ending"][0]["outcome"] == "failure" and log["ending"][0]["error"]


def test_a_run_finishes_without_the_judge_and_the_next_one_asks_again(cli, server, tmp_path):
    messages = [{"role": "user", "content": "Say hi."}, {"role": "assistant", "content": "Hi."}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"outcome": 1, "messages": messages}))
    configure(tmp_path, server, 'path = "log.jsonl"')

    def scores_after_a_run():
        cli("run", cwd=tmp_path)
        (row,) = cli("export", "--format", "jsonl", cwd=tmp_path).rows
        return row["scores"]

    server.answer = lambda request: refusal(503)
    scores = scores_after_a_run()
    assert scores["judge"] is None and scores["hindsight"] is not None
    server.answer = graded
    assert scores_after_a_run()["judge"] == 0.75
