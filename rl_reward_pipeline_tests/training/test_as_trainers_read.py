"""Each export, through its trainer's own loader and real chat templates."""

import json
from dataclasses import replace

import pytest

from rl_reward_pipeline.training.cards import CARD, is_ours, write_card
from rl_reward_pipeline.training.files import Provenance, Target, default_targets, write_files
from rl_reward_pipeline.training.formats import FORMATS
from rl_reward_pipeline.training.settings import ExportSettings
from rl_reward_pipeline_tests.training.chats import (
    CHEATING,
    FAILING,
    FAILS,
    HONEST,
    LOOKS,
    MENDS,
    PASSES,
    TASK,
    TOOLS,
    byte_tokenizer,
    on_cpu,
    record,
    scored_task,
    tiny_model,
    turns,
    user,
)

PROVENANCE = Provenance("hindsight", "abc", "grpo", {}, {}, {})
GREETING, POLICY = "Hi! How can I help you today?", [{"role": "system", "content": "Be kind."}]
BOOKING = ("look_up", {"id": 7}, "Booking 7 can be refunded.")
SPOKEN = {
    "role": "assistant",
    "content": "Mending it.",
    "tool_calls": turns(MENDS)[0]["tool_calls"],
}
THOROUGH = [[LOOKS, FAILS], SPOKEN, turns(MENDS)[1], PASSES, "Fixed."]


def support(name, steps, outcome, request="Refund booking 7."):
    return record(name, [GREETING, user(request), *steps], outcome, task_id="help", prompt=POLICY)


def support_task():
    return scored_task(
        support("won", [BOOKING, ("refund", {"id": 7}, "Refunded."), "It is refunded."], 1),
        support("lost", [BOOKING, "I cannot refund it.", user("A pity."), "Goodbye."], 0),
        support("asked-otherwise", ["No."], 0, "Money back, please."),
    )


@pytest.fixture
def export(tmp_path):
    """Writes one format's folder, and gives it."""

    def write(name, *tasks, test_share=0, **settings):
        targets = default_targets(name, tmp_path / "exports")
        write_files(tasks, targets, ExportSettings(test_share=test_share, **settings), PROVENANCE)
        assert write_card(targets[0].path.parent)
        return targets[0].path.parent

    return write


@pytest.fixture
def load(tmp_path):
    datasets = pytest.importorskip("datasets")
    return lambda folder, *name: datasets.load_dataset(str(folder), *name, cache_dir=tmp_path / "c")


def rows_of(folder):
    return [json.loads(line) for line in (folder / "train.jsonl").read_text().splitlines()]


def rounded(rows):
    """`datasets` keeps ten decimals."""
    return json.loads(json.dumps(rows), parse_float=lambda text: round(float(text), 6))


def manifest_of(folder):
    return json.loads((folder / "train.jsonl.manifest.json").read_text())


@pytest.mark.parametrize("name", FORMATS)
def test_datasets_loads_every_folder_whole(export, load, name):
    """The two sides differ in shape: one has words alone, and the other calls and flags."""
    talk = [record(n, [n], o, task_id="talk") for n, o in (("Yes.", 1), ("No.", 0))]
    work = [record("a", THOROUGH, 1), record("b", CHEATING, 1), record("c", FAILING, 0)]
    folder = export(name, scored_task(*talk), scored_task(*work), test_share=0.5)
    manifests = [json.loads(path.read_text()) for path in folder.glob("*.manifest.json")]
    expected = {one["split"].replace("all", "train"): one["rows"] for one in manifests}
    loaded = load(folder)
    assert loaded.num_rows == expected and all(expected.values())
    if (folder / "train.jsonl").exists():
        assert rounded(list(loaded["train"])) == rounded(rows_of(folder))


@pytest.mark.parametrize("name", ["art", "verl-sft"])
def test_datasets_does_not_serve_an_earlier_export_from_its_cache(export, load, name):
    task = scored_task(record("a", HONEST, 1))
    assert [len(load(export(name, *[task] * count))["train"]) for count in (1, 2)] == [1, 2]


def test_the_top_folder_names_each_set_of_one_file_type(export, load):
    for name in ("verl-sft", "trl-unpaired", "trl-preference"):
        top = export(name, support_task()).parent
    assert write_card(top)
    assert "chosen" in load(top)["train"].column_names
    assert "label" in load(top, "trl-unpaired")["train"].column_names


def test_a_card_never_replaces_or_joins_a_users_files(tmp_path):
    write_files([], [Target("jsonl", tmp_path / "mine.jsonl")], ExportSettings(), PROVENANCE)
    assert is_ours(tmp_path) and write_card(tmp_path) and write_card(tmp_path)
    (tmp_path / "other.manifest.json").write_text("[]")
    (tmp_path / CARD).write_text("# Mine")
    assert not is_ours(tmp_path) and not write_card(tmp_path)
    assert (tmp_path / CARD).read_text() == "# Mine"


@pytest.mark.parametrize("template", ["qwen2_5", "qwen3_coder"])
def test_dpo_trains_on_one_step_of_the_agent_after_a_shared_context(
    export, load, template, tmp_path
):
    tokenizer = byte_tokenizer(template)
    from trl import DPOConfig, DPOTrainer

    trainer = DPOTrainer(
        tiny_model(tokenizer),
        tiny_model(tokenizer),
        DPOConfig(**on_cpu(tmp_path), max_length=None),
        train_dataset=load(export("trl-preference", support_task()))["train"],
        processing_class=tokenizer,
    )
    [row] = trainer.train_dataset
    prompt, chosen, rejected = (
        tokenizer.decode(row[f"{part}_ids"]) for part in ("prompt", "chosen", "rejected")
    )
    assert all(text in prompt for text in ("Refund booking 7.", BOOKING[2], "The edit tool."))
    call = {
        "qwen2_5": '{"name": "refund", "arguments": {"id": 7}}',
        "qwen3_coder": "<function=refund>\n<parameter=id>\n7\n</parameter>\n</function>",
    }
    assert chosen == f"<tool_call>\n{call[template]}\n</tool_call><|im_end|>\n"
    assert rejected == "I cannot refund it.<|im_end|>\n"


@pytest.mark.parametrize("template", ["qwen2_5", "qwen3_coder"])
def test_kto_trains_on_each_of_the_agents_own_steps_once(export, load, template, tmp_path):
    tokenizer = byte_tokenizer(template)
    from trl import KTOConfig, KTOTrainer

    folder = export("trl-unpaired", support_task(), good_at=0)
    trainer = KTOTrainer(
        tiny_model(tokenizer),
        tiny_model(tokenizer),
        KTOConfig(**on_cpu(tmp_path), max_length=None),
        train_dataset=load(folder)["train"],
        processing_class=tokenizer,
    )
    trained = [tokenizer.decode(row["completion_ids"]) for row in trainer.train_dataset]
    assert len(trained) == len(set(trained)) == 6
    assert not [text for text in trained if GREETING in text or "<|im_start|>" in text]
    assert manifest_of(folder)["left_out"] == {
        "canned greetings": 3,
        "copies of a step with the same prompt": 1,
    }


def test_a_greeting_is_context_in_the_other_sets_too(export):
    stepwise = rows_of(export("trl-stepwise", support_task()))[0]
    assert GREETING in stepwise["prompt"] and stepwise["step_indexes"] == [1, 2, 3]
    [group] = rows_of(export("art", support_task()))
    entries = group["trajectories"][0]["messages_and_choices"]
    assert ["finish_reason" in entry for entry in entries[:4]] == [False, False, False, True]


def test_first_words_that_differ_between_attempts_are_the_agents(export):
    moves = [("go north", 1), ("go south", 0)]
    runs = [record(m, [m, user("A room."), "Done."], won, prompt=POLICY) for m, won in moves]
    [pair] = rows_of(export("trl-preference", scored_task(*runs)))
    assert pair["chosen"] == [{"role": "assistant", "content": "go north"}]


def test_attempts_that_disagree_on_a_shared_step_teach_nothing_unless_a_person_decides(export):
    one, other = scored_task(record("a", [FAILS], 1), record("b", [FAILS], 0))
    one = replace(one, rows=(replace(one.rows[0], reward=0.9),))
    other = replace(other, rows=(replace(other.rows[0], reward=0.1),))
    assert rows_of(export("trl-unpaired", [one, other])) == []
    [row] = rows_of(export("trl-unpaired", [one, replace(other, verdicts={0: False})]))
    assert row["label"] is False


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([FAILS, MENDS, PASSES, "Fixed."], id="the same steps"),
        pytest.param([(*FAILS[:2], "Timed out."), "No."], id="the tool answered otherwise"),
        pytest.param([FAILS, SPOKEN], id="other words around one call"),
    ],
)
def test_attempts_that_never_decide_differently_are_counted_not_paired(export, steps):
    folder = export("trl-preference", scored_task(record("a", HONEST, 1), record("b", steps, 0)))
    assert (rows_of(folder), manifest_of(folder)["groups_without_signal"]) == ([], 1)


def test_art_groups_with_one_reward_are_counted(export):
    alike = scored_task(record("a", HONEST, 1), record("b", THOROUGH, 1))
    manifest = manifest_of(export("art", alike, alike[:1], support_task()))
    assert (manifest["rows"], manifest["groups_without_signal"]) == (3, 2)


def test_a_run_that_cheated_is_never_a_good_example(export):
    task = scored_task(record("cheat", CHEATING, 1), record("failed", FAILING, 0))
    unpaired = rows_of(export("trl-unpaired", task[:1]))
    stepwise = rows_of(export("trl-stepwise", task))[0]
    assert 1 in [row["step_index"] for row in unpaired] and 1 in stepwise["step_indexes"]
    assert not any([*stepwise["labels"], *(row["label"] for row in unpaired)])
    [pair] = rows_of(export("trl-preference", task))
    assert (pair["chosen_id"], pair["rejected_id"]) == ("failed", "cheat")
    [group] = rows_of(export("art", task))
    assert [one["reward"] for one in group["trajectories"]] == [-0.25, 0]
    cheats = scored_task(record("a", CHEATING, 1), record("b", [LOOKS, *CHEATING], 0))
    assert rows_of(export("trl-preference", cheats)) == []


def rendered(tokenizer, messages, tools=None):
    return tokenizer.apply_chat_template(messages, tools=tools, tokenize=False)


SYNTAXES = [
    ("hermes", "qwen2_5"),
    ("hermes", "qwen3_instruct_2507"),
    ("qwen3_coder", "qwen3_coder"),
]


@pytest.mark.parametrize(("syntax", "template"), SYNTAXES)
def test_verls_messages_render_as_the_run_itself_does(export, syntax, template):
    import pyarrow.parquet as pq

    folder = export("verl-sft", scored_task(record("a", THOROUGH, 1)), call_syntax=syntax)
    [row], tokenizer = pq.read_table(folder / "train.parquet").to_pylist(), byte_tokenizer(template)
    expected = rendered(tokenizer, [user(TASK), *turns(*THOROUGH)])
    assert rendered(tokenizer, row["messages"]) == expected
    assert rendered(tokenizer, json.loads(row["messages_json"])) == expected
    offer = rendered(tokenizer, [user(TASK)], row["tools"])
    assert "timeout: {type: integer}" in offer and "The edit tool." in offer
    assert "null" not in offer and "None" not in offer


def verl_rows(kind, folder, tokenizer, **settings):
    """The whole text of each row, and the part that is trained on."""
    settings |= {"pad_mode": "no_padding", "max_length": 10_000}
    dataset = kind(str(folder / "train.parquet"), tokenizer, settings)
    for row in (dataset[index] for index in range(len(dataset))):
        ids = row["input_ids"]
        yield tokenizer.decode(ids), tokenizer.decode(ids[row["loss_mask"].bool()])


@pytest.mark.parametrize(("syntax", "template"), SYNTAXES)
def test_verls_own_loader_trains_on_the_agents_words_alone(export, syntax, template):
    verl = pytest.importorskip("verl.utils.dataset.multiturn_sft_dataset")
    toolless = support("bare", ["Done."], 1) | {"tools": []}
    tasks = scored_task(record("a", THOROUGH, 1)), scored_task(toolless)
    folder, tokenizer = export("verl-sft", *tasks, call_syntax=syntax), byte_tokenizer(template)
    (text, trained), (_, bare) = verl_rows(verl.MultiTurnSFTDataset, folder, tokenizer)
    expected = rendered(tokenizer, [user(TASK), *turns(*THOROUGH)])
    assert text.partition(TASK)[2] == expected.partition(TASK)[2] and "The edit tool." in text
    said = [turn.partition("<|im_start|>")[0] for turn in expected.split("<|im_start|>assistant\n")]
    assert (trained, bare) == ("".join(said[1:]), "Done.<|im_end|>\n")


@pytest.mark.parametrize("template", ["qwen2_5", "qwen3_coder", "llama3_1"])
def test_our_loader_for_verl_renders_calls_and_tools_exactly(export, template):
    pytest.importorskip("verl")
    from rl_reward_pipeline.training.adapters.verl_dataset import ChatDataset

    steps = HONEST if template == "llama3_1" else THOROUGH  # Llama makes one call at a time
    folder, tokenizer = (
        export("verl-sft", scored_task(record("a", steps, 1))),
        byte_tokenizer(template),
    )
    [(text, trained)] = verl_rows(ChatDataset, folder, tokenizer)
    assert text == rendered(tokenizer, [user(TASK), *turns(*steps)], TOOLS)
    assert "sum(p)" in trained and PASSES[2] not in trained


def test_arts_own_loader_finds_the_agents_turns(export):
    migration = pytest.importorskip("art.utils.trajectory_migration")
    text = (export("art", support_task()) / "train.jsonl").read_text()
    [group] = migration.deserialize_trajectory_groups(text)
    assert [one.reward for one in group] == [1, 0, 0]
    messages = group.trajectories[0].for_logging()["messages"]
    assert [m["trainable"] for m in messages if m["role"] == "assistant"] == [
        False,
        True,
        True,
        True,
    ]
    assert json.loads(messages[3]["tool_calls"][0]["function"]["arguments"]) == BOOKING[1]
