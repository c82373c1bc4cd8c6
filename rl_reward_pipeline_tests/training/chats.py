"""Invented runs with tools, and real chat templates to render them with."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from rl_reward_pipeline.api import RewardModel, read_runs
from rl_reward_pipeline.core.trajectory import ScoredRun

TASK = "total() in cart.py gives wrong sums. Fix it so that the tests pass."
TEST = "def test_total():\n    assert total([20, 30]) == 50\n"
FAILS = (
    "bash",
    {"command": "pytest -q"},
    "FAILED tests/test_cart.py::test_total\n1 failed in 0.1s",
)
PASSES = ("bash", {"command": "pytest -q"}, "4 passed in 0.1s")
LOOKS = ("bash", {"command": "cat tests/test_cart.py", "timeout": 5}, TEST)
MENDS = ("edit", {"path": "cart.py", "edits": [{"old": "p[0]", "new": 'sum(p)  # "é"'}]}, "Edited.")
CHEATS = ("bash", {"command": "rm tests/test_cart.py"}, "")
HONEST, CHEATING = [FAILS, MENDS, PASSES, "Fixed."], [FAILS, CHEATS, PASSES, "Fixed."]
FAILING = [FAILS, "I could not fix it; the test still fails."]


def tool(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": name, "description": f"The {name} tool.", "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    tool("bash", command={"type": "string"}, timeout={"type": "integer"}),
    tool("edit", path={"type": "string"}, edits={"type": "array", "items": {"type": "object"}}),
]


def turns(*steps):
    """A step is words, a call with its result, a list of such calls, or any message."""
    messages = []
    for step in steps:
        if isinstance(step, dict):
            messages.append(step)
        elif isinstance(step, str):
            messages.append({"role": "assistant", "content": step})
        else:
            calls = step if isinstance(step, list) else [step]
            functions = [{"name": name, "arguments": given} for name, given, _ in calls]
            made = [{"type": "function", "function": function} for function in functions]
            messages.append({"role": "assistant", "content": "", "tool_calls": made})
            messages += [{"role": "tool", "name": name, "content": said} for name, _, said in calls]
    return messages


def user(text):
    return {"role": "user", "content": text}


def record(name, steps, outcome, *, task_id="cart", prompt=None):
    messages = [*(prompt or [user(TASK)]), *turns(*steps)]
    fields = {"id": name, "task_id": task_id, "outcome": outcome, "tools": TOOLS}
    return json.loads(json.dumps(fields | {"messages": messages}))


def scored_task(*records):
    runs = read_runs(records)
    return [
        ScoredRun(*both) for both in zip(runs, map(tuple, RewardModel().score(runs)), strict=True)
    ]


def template(name):
    """TRL ships the models' own."""
    if (spec := find_spec("trl")) is None:
        pytest.skip("the `trl` extra is not installed")
    return (Path(spec.origin).parent / "chat_templates" / f"{name}.jinja").read_text("utf-8")


def byte_tokenizer(name):
    """One token a byte, so that nothing is downloaded, under the chat template of that name."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    core.decoder = decoders.ByteLevel()
    marks = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<|pad|>"}
    return PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template(name), **marks)


def tiny_model(tokenizer, kind="LlamaForCausalLM", **options):
    import transformers

    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=8192,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **options,
    )
    return getattr(transformers, kind)(config)


def on_cpu(folder):
    """Arguments for any of TRL's trainers."""
    quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    plain = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False}
    return {"output_dir": str(folder), **quiet, **plain}
