"""One run's final reward as NeMo-RL logs it, and the tables of full results."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.shaping.items import rollout_of
from rl_reward_pipeline.shaping.outcome import Shaping

_Name = Annotated[str, Field(min_length=1)]
UNNAMED_AGENT = "unnamed"


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class LogContext(_Strict):
    agent_name: _Name
    full_result_json: str | None

    @field_validator("full_result_json")
    @classmethod
    def _holds_an_object(cls, text: str | None) -> str | None:
        if text is not None and not isinstance(json.loads(text), dict):
            raise ValueError("must hold a JSON object")
        return text


class Observation(_Strict):
    sample_id: _Name
    rollout_id: _Name
    reward: int | float
    log_context: LogContext | None


def observe(
    run_id: str, task_id: str, agent: str | None, final: float, result: str | None = None
) -> Observation:
    context = LogContext(agent_name=agent or UNNAMED_AGENT, full_result_json=result)
    return Observation(sample_id=task_id, rollout_id=run_id, reward=final, log_context=context)


def full_result(run: Trajectory, shaping: Shaping, *, careful: bool) -> str:
    """The run as a NeMo Gym row. Its table overwrites `reward`, so careful mode adds the rest."""
    return json.dumps(rollout_of(run) | ({"shaping": asdict(shaping)} if careful else {}))


def result_rows(observations: Iterable[Observation]) -> Iterator[tuple[str, str]]:
    """For each stored result, its table's name and its one cell."""
    for seen in observations:
        if (context := seen.log_context) and context.full_result_json is not None:
            result = json.loads(context.full_result_json)
            result.update(
                reward=seen.reward, ng_rollout_id=seen.rollout_id, sample_id=seen.sample_id
            )
            yield f"{context.agent_name}/full_result", json.dumps(result, separators=(",", ":"))
