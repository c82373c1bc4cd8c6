"""One small synthetic log in each format: a failed `ls`, then an answer."""

import json

from rl_reward_pipeline_tests.sources.log_builders import calls, record, result, says, user

FAILURE = "ls: cannot access 'x': PGPASSWORD=hunter2Xq"
CHAT = [user(), calls("1"), result("1", FAILURE), says()]
TOOL_USE = {"type": "tool_use", "id": "1", "name": "bash", "input": {"command": "ls"}}
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "1", "content": FAILURE, "is_error": True}


def choice(message):
    return {"finish_reason": "stop", "index": 0, "message": message}


def event(kind, message_id, *blocks, **fields):
    message = {"id": message_id, "role": kind, "content": list(blocks)}
    return {"type": kind, "message": message, "session_id": "s", **fields}


def text(words):
    return {"type": "text", "text": words}


def atif(*steps, agent="solver", **fields):
    return {"schema_version": "ATIF-v1.7", "agent": {"name": agent}, "steps": [*steps], **fields}


def atif_step(message, source="agent", **fields):
    return {"source": source, "message": message, **fields}


def rollout(*output, prompt="Count the rows.", **fields):
    response = {"output": list(output), "created_at": 1.7e9}
    return {"responses_create_params": {"input": prompt}, "response": response, **fields}


def span(number, operation, parent=None, status="UNSET", **attributes):
    named = {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()}
    return {
        "trace_id": "t",
        "span_id": f"s{number}",
        "parent_span_id": parent,
        "start_time": 1_700_000_000_000_000_000 + number * 10**6,
        "status": {"code": status},
        "attributes": {"gen_ai.operation.name": operation, **named},
    }


def parts(role, *content):
    return json.dumps([{"role": role, "parts": list(content)}])


def inspect_log(*samples):
    return {"version": 2, "eval": {"task": "count", "model": "m"}, "samples": list(samples)}


def sample(sample_id=1, epoch=1, **scores):
    call = {"id": "1", "function": "bash", "arguments": {"command": "ls"}}
    failure = result("1", "") | {"error": {"type": "unknown", "message": FAILURE}}
    return {
        "id": sample_id,
        "epoch": epoch,
        "target": "the expected answer",
        "messages": [user(), says("", tool_calls=[call]), failure, says("attachment://h")],
        "attachments": {"h": "There are 3."},
        "scores": {name: {"value": value} for name, value in scores.items()},
    }


SPANS = [
    span(3, "chat", "s0", output__messages=parts("assistant", text("There are 3."))),
    span(2, "execute_tool", "s0", "ERROR", tool__name="bash", tool__call__result=FAILURE),
    span(
        1,
        "chat",
        "s0",
        input__messages=parts("user", {"type": "text", "content": "Count the rows."}),
        output__messages=parts("assistant", {"type": "tool_call", "id": "1", "name": "bash"}),
    ),
    span(0, "invoke_agent", agent__name="solver"),
]
EXAMPLES = {
    "native": [record(*CHAT, id="a", task_id="t", outcome=1, finished_at="5 March 2026 10:00")],
    "openai_chat": [{"task_id": 3, "trial": 0, "reward": 0.0, "traj": CHAT, "info": {}}],
    "anthropic": [
        {
            "request": {
                "system": "Be brief.",
                "messages": [user(), says([TOOL_USE]), user([TOOL_RESULT])],
            },
            "response": {"type": "message", "content": [text("There are 3.")]},
        }
    ],
    "claude_code": [
        event("user", None, text("Count the rows.")),
        event("assistant", "m1", TOOL_USE),
        event("user", None, TOOL_RESULT),
        event("assistant", "m2", text("There are 3.")),
        {"type": "result", "subtype": "success", "session_id": "s"},
    ],
    "nemo_gym": [
        rollout(
            {"type": "reasoning", "summary": [{"text": "Look first."}]},
            {"type": "function_call", "call_id": "1", "name": "bash", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": FAILURE},
            says([{"type": "output_text", "text": "There are 3."}], type="message"),
            reward=-1,
            _ng_task_index=0,
        )
    ],
    "art": [
        {
            "trajectories": [
                {
                    "reward": 1,
                    "messages_and_choices": [CHAT[0], choice(CHAT[1]), CHAT[2], choice(CHAT[3])],
                }
            ]
        }
    ],
    "atif": [
        atif(
            atif_step("Count the rows.", "user"),
            atif_step(
                "",
                tool_calls=[{"tool_call_id": "1", "function_name": "bash", "arguments": {}}],
                observation={"results": [{"source_call_id": "1", "content": FAILURE}]},
            ),
            atif_step("There are 3."),
        )
    ],
    "swe_agent": [
        {
            "history": [user("A demonstration.") | {"is_demo": True}, user() | {"agent": "main"}],
            "trajectory": [
                {"thought": "Look.", "action": "ls", "observation": FAILURE, "state": "{}"},
                {"thought": "There are 3.", "action": "submit", "observation": ""},
            ],
            "info": {"exit_status": "submitted"},
        }
    ],
    "mini_swe_agent": [
        {
            "trajectory_format": "mini-swe-agent-1.1",
            "info": {"exit_status": "Submitted"},
            "messages": [
                user(),
                says("```bash\nls\n```"),
                user(FAILURE) | {"extra": {"returncode": 2}},
                says(),
                {"role": "exit", "content": ""},
            ],
        }
    ],
    "inspect": [inspect_log(sample(match="C"))],
    "otel": [{"spans": SPANS}],
}
