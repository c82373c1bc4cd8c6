from concurrent.futures import ThreadPoolExecutor

from rl_reward_pipeline.pipeline.status import commands_turn
from rl_reward_pipeline_tests.projects import open_project, write_config
from rl_reward_pipeline_tests.servers import wait_for


def test_a_command_says_that_it_waits_for_another(tmp_path, caplog):
    caplog.set_level("INFO", "rl_reward_pipeline")
    write_config(tmp_path)
    order = []

    def second():
        with open_project(tmp_path) as project, commands_turn(project):
            order.append("second")

    with ThreadPoolExecutor(1) as pool, open_project(tmp_path) as project, commands_turn(project):
        assert "Waiting" not in caplog.text
        pool.submit(second)
        wait_for(lambda: "Waiting for another command" in caplog.text, "the message")
        order.append("first")
    assert order == ["first", "second"]
