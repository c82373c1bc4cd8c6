import json
import random

import pytest

from rl_reward_pipeline.example.history import write_example_history


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    write_example_history(folder)
    return folder


def test_labels_give_a_verdict_and_unknown_steps_are_reported(cli, example):
    labels = example / "more.csv"
    labels.write_text((example / "labels.csv").read_text() + "\x1b[2Jnobody,0,good,0\n")
    done = cli("evaluate", "logs", "--labels", labels, cwd=example)
    assert done.stdout.startswith("hindsight is better than the rules")
    assert all(name in done.stdout for name in ("at_grpo", "gae", "random", "position", "counts"))
    assert "1 label of unknown steps" in done.stdout
    assert "nobody" in done.stderr and "\x1b" not in done.stderr
    assert not (example / ".rl_reward").exists()


def test_with_outcomes_shuffled_the_verdict_is_not_better(cli, example, tmp_path):
    logs = sorted((example / "logs").glob("*.jsonl"))
    records = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    outcomes = random.Random(0).sample([record["outcome"] for record in records], len(records))
    lines = (json.dumps(r | {"outcome": o}) for r, o in zip(records, outcomes, strict=True))
    (tmp_path / "shuffled.jsonl").write_text("\n".join(lines))
    found = cli("evaluate", "shuffled.jsonl", "--json", cwd=tmp_path).json
    assert {row["verdict"] for row in found["scorers"]} == {"no_better"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--labels", "absent.csv"], "absent.csv"), (["--refit"], "needs step labels")],
)
def test_wrong_usage_names_the_cause(cli, example, arguments, cause):
    assert cause in cli("evaluate", "logs", *arguments, cwd=example, expect=2).stderr
