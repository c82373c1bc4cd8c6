"""The run of `examples.py`, a failed `ls` and then an answer, in each dialect and envelope."""

import json

from rl_reward_pipeline_tests.sources.formats.examples import CHAT, FAILURE, span, text
from rl_reward_pipeline_tests.sources.log_builders import says, user

TASK, ANSWER, LS = "Count the rows.", "There are 3.", {"command": "ls"}
CALL = {"id": "1", "name": "bash", "args": LS}
MARKUP = "<function=bash>\n<parameter=command>ls</parameter>\n</function>"
HERMES = f"<tool_call>\n{json.dumps({'name': 'bash', 'arguments': LS})}\n</tool_call>"


def content(role, *parts):
    return {"role": role, "parts": list(parts)}


def serialized(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


def hands(number, source="agent", **fields):
    return {"id": number, "source": source, **fields}


def ui_tool(**fields):
    return {"type": "tool-bash", "toolCallId": "1", "input": LS, **fields}


GEMINI = [
    content("user", {"text": TASK}),
    content("model", {"text": "Look.", "thought": True}, {"functionCall": CALL}),
    content("user", {"functionResponse": {"name": "bash", "response": {"error": FAILURE}}}),
    content("model", {"text": ANSWER}),
]
RESPONSES = [
    user(),
    {"type": "function_call", "call_id": "1", "name": "bash", "arguments": json.dumps(LS)},
    {"type": "function_call_output", "call_id": "1", "output": FAILURE},
    says([{"type": "output_text", "text": ANSWER}], type="message"),
]
# Four messages each: the task, the call, its result and the answer.
DIALECTS = {
    "openai": CHAT,
    "gemini": GEMINI,
    "responses": RESPONSES,
    "langchain": [
        {"type": "human", "content": TASK},
        {"type": "ai", "content": [{"type": "tool_use", "id": "1"}], "tool_calls": [CALL]},
        {"type": "tool", "content": FAILURE, "tool_call_id": "1", "status": "success"},
        {"type": "ai", "data": {"content": ANSWER}},
    ],
    "langchain, serialized": [
        serialized("HumanMessage", content=TASK),
        serialized("AIMessage", content="", additional_kwargs=CHAT[1]),
        serialized("ToolMessage", content=FAILURE, tool_call_id="1"),
        serialized("AIMessageChunk", content=ANSWER),
    ],
    "adk": [{"author": "solver", "content": one, "actions": {}} for one in GEMINI],
    "bedrock": [
        user([{"text": TASK}, {"cachePoint": {"type": "default"}}]),
        says([{"toolUse": {"toolUseId": "1", "name": "bash", "input": LS}}]),
        user([{"toolResult": {"toolUseId": "1", "content": [{"text": FAILURE}]}}]),
        says([{"text": ANSWER}]),
    ],
    "vercel": [
        user(),
        says([ui_tool(type="tool-call", toolName="bash")]),
        {
            "role": "tool",
            "content": [ui_tool(type="tool-result", output={"type": "text", "value": FAILURE})],
        },
        says([{"type": "reasoning", "text": ""}, text(ANSWER)]),
    ],
    "gen_ai": [
        content("user", {"type": "text", "content": TASK}),
        content("assistant", {"type": "tool_call", "id": "1", "name": "bash", "arguments": LS}),
        content("tool", {"type": "tool_call_response", "id": "1", "response": FAILURE}),
        content("assistant", {"type": "text", "content": ANSWER}),
    ],
    "pydantic_ai": [
        {"kind": kind, "parts": [{"part_kind": part, "tool_name": "bash", **fields}]}
        for kind, part, fields in [
            ("request", "user-prompt", {"content": TASK}),
            ("response", "tool-call", {"args": LS}),
            ("request", "retry-prompt", {"content": FAILURE}),
            ("response", "text", {"content": ANSWER}),
        ]
    ],
    "sharegpt": [
        {"from": "human", "value": TASK},
        {"from": "function_call", "value": json.dumps({"name": "bash", "arguments": LS})},
        {"from": "observation", "value": FAILURE},
        {"from": "gpt", "value": ANSWER},
    ],
    "autogen 0.4": [
        {"source": "user", "type": "TextMessage", "content": TASK},
        {"source": "solver", "type": "ToolCallRequestEvent", "content": [CALL]},
        {
            "type": "FunctionExecutionResultMessage",
            "content": [{"call_id": "1", "content": FAILURE}],
        },
        {"source": "solver", "type": "AssistantMessage", "content": ANSWER},
    ],
    "openhands": [
        hands(1, "user", action="message", args={"content": TASK}),
        hands(2, action="run", args=LS),
        hands(3, observation="run", cause=2, content=FAILURE, extras={"exit_code": 2}),
        hands(4, action="message", args={"content": ANSWER}),
    ],
    "openhands sdk": [
        hands("a", "user", kind="MessageEvent", llm_message=user([text(TASK)])),
        hands("b", kind="ActionEvent", tool_name="bash", tool_call_id="1", action=LS),
        hands("c", kind="ObservationEvent", tool_call_id="1", observation={"content": FAILURE}),
        hands("d", kind="MessageEvent", llm_message=says([text(ANSWER)])),
    ],
    "markup": [user(), says(MARKUP), user(f"OBSERVATION:\n{FAILURE}"), says()],
    "hermes": [user(), says(HERMES), user(f"<tool_response>{FAILURE}</tool_response>"), says()],
    "other roles": [
        {"role": "customer", "text": TASK},
        CHAT[1] | {"role": "agent"},
        {"role": "bash", "content": FAILURE},
        {"role": "agent", "text": ANSWER},
    ],
}


def run(number, kind, **fields):
    return {
        "id": f"r{number}",
        "trace_id": "t",
        "dotted_order": str(number),
        "run_type": kind,
    } | fields


def observation(number, kind, **fields):
    start = f"2026-01-01T00:00:0{number}Z"
    return {"id": f"o{number}", "traceId": "t", "type": kind, "startTime": start, **fields}


def as_langsmith(chat):
    return [
        run(end, "llm", inputs={"messages": [chat[:end]]}, outputs={"output": [chat[end]]})
        for end in (3, 1)
    ]


def as_langfuse(chat):
    calls = [
        observation(end, "GENERATION", input=json.dumps(chat[:end]), output=json.dumps([chat[end]]))
        for end in (3, 1)
    ]
    return [{"trace": {"id": "t"}, "observations": calls}]


def as_spans(chat):
    return [
        span(end, "chat", input__messages=chat[:end], output__messages=json.dumps([chat[end]]))
        for end in (3, 1)
    ]


ENVELOPES = {
    "messages": lambda chat: [{"messages": chat}],
    "a bare list": lambda chat: [chat],
    "lines": lambda chat: chat,
    "a key": lambda chat: [{"history": chat}],
    "nested": lambda chat: [{"state": {"values": {"messages": chat}}}],
    "JSON text": lambda chat: [{"dialogue": json.dumps(chat)}],
    "a list of runs": lambda chat: [{"results": [{"turns": chat}]}],
    "an exchange": lambda chat: [{"request": {"messages": chat[:3]}, "response": chat[3:]}],
    "prompt and completion": lambda chat: [{"prompt": chat[:1], "completion": chat[1:]}],
    "langsmith": as_langsmith,
    "langfuse": as_langfuse,
    "spans": as_spans,
}


def bare_span(number, parent=None, name="", status="UNSET", **attributes):
    return span(number, "", parent, status) | {"name": name, "attributes": attributes}


def inferred(number, kind, parent=None, **attributes):
    return bare_span(number, parent, **{"openinference.span.kind": kind}, **attributes)


def adk_call(number, end):
    request, response = {"contents": GEMINI[:end]}, {"content": GEMINI[end]}
    recorded = {"llm_request": request, "llm_response": response}
    fields = {f"gcp.vertex.agent.{key}": json.dumps(value) for key, value in recorded.items()}
    return bare_span(number, name="call_llm", **fields)


def codex_line(payload, kind="response_item"):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


def cli_message(number, kind, words, **fields):
    stamp = "2026-01-01T00:00:00Z"
    return {"id": str(number), "timestamp": stamp, "type": kind, "content": words, **fields}


def simulation(messages=CHAT, reward=0, **fields):
    return {
        "id": "s",
        "task_id": "8",
        "reward_info": {"reward": reward},
        "messages": messages,
    } | fields


def phoenix_span(number, **attributes):
    context = {"trace_id": "t", "span_id": f"s{number}"}
    return {"context": context, "start_time": 1.7e9 + number, "span_kind": "LLM", **attributes}


OUTPUT = "llm.output_messages.0.message"
CLI_HEADER = {"sessionId": "s", "projectHash": "p"}
CLI_CALL = CALL | {"status": "error", "result": GEMINI[2]["parts"]}
# By name: the format that it is read as, and its records.
MORE_EXAMPLES = {
    "langsmith": (
        "langsmith",
        [
            run(1, "llm", inputs={"messages": CHAT[:1]}),
            run(1, None, outputs={"choices": [{"message": CHAT[1]}]}),
            run(2, "tool", name="bash", error=FAILURE),
            run(3, "llm", outputs={"generations": [[{"text": ANSWER}]]}),
        ],
    ),
    "langfuse": (
        "langfuse",
        [
            observation(3, "GENERATION", output=ANSWER),
            observation(2, "SPAN", name="bash", level="ERROR", statusMessage=FAILURE),
            observation(1, "GENERATION", input=TASK, output=CHAT[1]),
        ],
    ),
    "openinference": (
        "otel",
        [
            inferred(3, "LLM", **{f"{OUTPUT}.contents.0.message_content.text": ANSWER}),
            inferred(2, "TOOL", status="OK", **{"tool.name": "bash", "output.value": FAILURE}),
            inferred(
                1,
                "LLM",
                **{"input.value": TASK, f"{OUTPUT}.tool_calls.0.tool_call.function.name": "bash"},
                **{f"{OUTPUT}.tool_calls.0.tool_call.function.arguments": json.dumps(LS)},
            ),
        ],
    ),
    "phoenix": (
        "otel",
        [
            phoenix_span(
                1,
                attributes={
                    "input": {"value": TASK},
                    "llm": {"output_messages": [{"message": CHAT[1]}]},
                },
            ),
            phoenix_span(
                2, span_kind="TOOL", name="bash", status_code="ERROR", status_message=FAILURE
            ),
            phoenix_span(3, **{"attributes.llm.output_messages": [{"message.content": ANSWER}]}),
        ],
    ),
    "adk spans": ("otel", [adk_call(1, 1), adk_call(2, 3)]),
    "gemini_cli": (
        "gemini_cli",
        [
            CLI_HEADER,
            cli_message(1, "user", [{"text": TASK}]),
            cli_message(2, "gemini", ""),
            {"$set": {"lastUpdated": "2026-01-01T00:00:00Z"}},
            cli_message(2, "gemini", "", toolCalls=[CLI_CALL]),
            cli_message(3, "gemini", ANSWER),
        ],
    ),
    "codex": (
        "codex",
        [
            codex_line({"id": "s"}, "session_meta"),
            codex_line(user("<environment_context>zsh</environment_context>")),
            *map(codex_line, RESPONSES),
            codex_line({"type": "agent_message", "message": ANSWER}, "event_msg"),
        ],
    ),
    "tau2": ("tau2", [{"info": {}, "simulations": [simulation()]}]),
    "verifiers": (
        "verifiers",
        [
            {
                "prompt": CHAT[:1],
                "completion": [says("", tool_calls=[json.dumps(CALL)]), *CHAT[2:]],
                "reward": 0,
            }
        ],
    ),
    "verifiers trace": (
        "verifiers_trace",
        [
            {
                "task": {"key": "count"},
                "nodes": [{"message": one, "sampled": one["role"] == "assistant"} for one in CHAT],
                "rewards": {"right": {"score": 1}, "brief": {"score": 1, "weight": 0.5}, "x": None},
            }
        ],
    ),
    "verl": (
        "verl",
        [
            {
                "input": f"system\nBe brief.\nuser\n{TASK}\nassistant\n",
                "output": f"{HERMES}user\n<tool_response>{FAILURE}</tool_response>\n"
                f"assistant\n{ANSWER}",
                "score": 0,
                "step": 4,
            }
        ],
    ),
    "nebius": (
        "nebius",
        [
            {
                "instance_id": "a-1",
                "target": False,
                "trajectory": [
                    {"role": role, "text": words}
                    for role, words in zip(
                        ["user", "ai"] * 2,
                        [TASK, "Look.\n```\nls\n```", FAILURE, ANSWER],
                        strict=True,
                    )
                ],
            }
        ],
    ),
    "autogen 0.2": (
        "autogen",
        [
            [
                says(TASK, name="chief"),
                user("```sh\nls\n```") | {"name": "solver"},
                says(f"exitcode: 2 (execution failed)\nCode output: {FAILURE}", name="chief"),
                user(ANSWER) | {"name": "solver"},
            ]
        ],
    ),
    "vercel ui": (
        "vercel",
        [
            [
                content("user", text(TASK)),
                content(
                    "assistant",
                    {"type": "step-start"},
                    ui_tool(state="output-error", errorText=FAILURE),
                    {"type": "step-start"},
                    text(ANSWER),
                ),
            ]
        ],
    ),
}
