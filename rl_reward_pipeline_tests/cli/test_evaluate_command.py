import json
import random

import pytest

from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.pipeline.labels import set_label
from rl_reward_pipeline_tests.model.domains import as_csv, conferring
from rl_reward_pipeline_tests.projects import open_project, run_stages, write_config, write_log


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


def test_label_files_add_to_the_configured_and_the_stored(cli, tmp_path):
    records, causes = conferring(6)
    write_log(tmp_path, records)
    write_config(tmp_path, '[evaluation]\nlabels = "0.csv"')
    for number in range(3):
        (tmp_path / f"{number}.csv").write_text(as_csv(causes[number : number + 1]))
    run_stages(tmp_path)
    with open_project(tmp_path) as project:
        set_label(project.store, *causes[3].values())
    files = [part for name in ("0.csv", "1.csv", "2.csv") for part in ("--labels", name)]
    for paths in ([], ["logs"]):
        found = cli("evaluate", *paths, *files, "--strict", "--json", cwd=tmp_path).json
        assert (found["labels"]["cause"], found["causes"]["top_step"]["count"]) == (4, 4)
        assert {one["trajectory_id"] for one in found["to_label"]} == {"t4", "t5"}


def test_score_and_diagnose_learn_from_labels_as_the_library_does(cli, tmp_path):
    records, causes = conferring(20)
    write_log(tmp_path, records)
    stray = {"trajectory_id": "nobody", "step_index": 0, "label": "cause"}
    (file := tmp_path / "labels.csv").write_text(as_csv([*causes[:15], stray]))
    model = RewardModel().fit(records, file)

    def lines(command, *more, expect=0):
        done = cli(command, "logs", "--labels", file, "--json", *more, cwd=tmp_path, expect=expect)
        assert "labels.csv:17: there is no run 'nobody'" in done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    blame = [row.blame for rows in model.score(records) for row in rows]
    assert [row["blame"] for row in lines("score", "--strict", expect=1)] == blame
    assert [row["blame"] for row in lines("score", "--report", "report")] == blame
    steps = {one["trajectory_id"]: one["step"] for one in lines("diagnose")}
    assert steps == {one["trajectory_id"]: one["step_index"] for one in causes}
