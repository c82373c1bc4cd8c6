from typing import get_args

from rl_reward_pipeline.core.trajectory import OutcomeClass
from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline_tests.queues import read


def test_the_example_shows_every_label_and_has_no_bad_row(tmp_path):
    write_example_queue(tmp_path)
    values = {"url": "sqlite:///queue.db", "instruction_root": "tasks"}
    runs, rejected = read(QueueSource.model_validate(values, context={"root": tmp_path}))
    assert rejected == []
    assert {run.label for run in runs.values()} == set(get_args(OutcomeClass)) - {"unknown"}
    assert {run.parent_family for run in runs.values()} == {None, "3", "5"}
    assert runs[12].label_reason.startswith("sent to the dead-letter table")
