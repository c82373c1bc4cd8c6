"""tau2-bench's results: simulations of a user and an agent, each with its reward."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, as_text, dig, objects_in

name, version = "tau2", 1

_NORMAL_ENDINGS = ("", "user_stop", "agent_stop")
_HARNESS_FAULTS = ("infrastructure_error", "unexpected_error", "user_error")


def recognises(record: Any) -> bool:
    keys = as_object(record).keys()
    return keys >= {"simulations", "info"} or keys >= {"reward_info", "termination_reason"}


def read(record: Fields, origin: Origin) -> Iterator[Draft | DataError]:
    simulations = objects_in(record["simulations"]) if "simulations" in record else [record]
    if not simulations and not record.get("simulation_index"):  # which lists files beside it
        raise DataError("the tau2 results hold no simulations")
    info = as_object(record.get("info"))
    return each_run(simulations, "simulation", lambda simulation: _draft(simulation, info))


def _draft(simulation: Fields, info: Fields) -> Draft:
    if simulation.get("ticks") and not simulation.get("messages"):
        raise DataError("it has ticks of speech in place of messages; run it in text mode")
    policy = simulation.get("policy") or dig(info, "environment_info", "policy")
    messages = [plain.said("system", policy)] if policy else []
    for message in objects_in(simulation.get("messages")):
        messages += map(_as_the_agent_saw, objects_in(message.get("tool_messages")) or [message])
    task, ending = as_name(simulation.get("task_id")), as_text(simulation.get("termination_reason"))
    domain = as_name(dig(info, "environment_info", "domain_name"))  # each numbers its tasks anew
    return Draft(
        name,
        read_chat(messages).transcript,
        id=as_name(simulation.get("id")),
        task_id=f"{domain}/{task}" if domain and task else task,
        outcome=dig(simulation, "reward_info", "reward"),
        outcome_field="reward_info.reward",
        agent=as_name(dig(info, "agent_info", "llm")),
        finished_at=simulation.get("end_time"),
        error=None if ending in _NORMAL_ENDINGS else ending,
        harness_failed=ending in _HARNESS_FAULTS,
        aliases=(task,),
    )


def _as_the_agent_saw(message: Fields) -> Fields:
    role = message.get("role")
    if role == "tool" and message.get("requestor") == "user":
        return plain.passed_over("results of the simulated user's own calls")
    if role == "tool":
        return plain.result(message.get("id"), None, message.get("content"), message.get("error"))
    if role == "user" and message.get("tool_calls") and not message.get("content"):
        return plain.passed_over("calls of the simulated user")
    return message
