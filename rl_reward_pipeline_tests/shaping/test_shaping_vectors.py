"""Every recorded NeMo-RL case, run in `nemo` mode through the code that the pipeline uses."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.shaping import checks, items, metrics, outcome, record, think_tags, tokens
from rl_reward_pipeline.shaping.observations import LogContext, Observation, result_rows
from rl_reward_pipeline.shaping.penalties import CAPTURE_PENALTIES, THINK_TAG
from rl_reward_pipeline.shaping.settings import ShapingSettings

VECTORS = Path(__file__).parents[1] / "vectors" / "shaping_vectors.json"


def decoded(value):
    if set(value) == {"float"}:
        return float(value["float"])
    if set(value) == {"histogram_of"}:
        counts, edges = np.histogram(value["histogram_of"], bins=64)
        return {"edges": edges.tolist(), "counts": counts.tolist()}
    return value


def nemo(penalties=None, effort=None, **more):
    sections = {"reward_penalties": penalties, "effort_levels": effort}
    given = {name: section for name, section in sections.items() if section is not None}
    return ShapingSettings.model_validate({"mode": "nemo", **given, **more})


def episode(output):
    return items.output_items({"response": {"output": output}}, careful=False)


def three_checks(found):
    names = ("duplicated_reasoning", "empty_final_answer", "low_effort")
    return {name: getattr(found, name) for name in names}


def constants():
    return {
        "penalties": [asdict(penalty) for penalty in CAPTURE_PENALTIES],
        "metrics": {penalty.name: penalty.metric for penalty in CAPTURE_PENALTIES},
    }


def compute_reward_checks(result, row, effort_config):
    return three_checks(checks.check_rollout(row | result, nemo(effort=effort_config)))


def finalize(reward, penalty_config, effort_config, token_ids, link_spans, **given):
    found = None if given["checks"] is None else checks.RewardChecks(**given["checks"])
    spans = [tokens.Span(carried, generated) for _, carried, generated in link_spans]
    settings = nemo(penalty_config, effort_config)
    shaping = outcome.finalize(reward, found, tokens.Tokens(token_ids, spans), settings)
    return {
        "reward": shaping.final,
        "counts": {p.name: int(p.name in shaping.fired) for p in CAPTURE_PENALTIES},
        "metrics": metrics.effort_metrics(shaping, careful=False),
    }


def malformed_think_tag(reward, think_open, think_close, thinking_tags, turns):
    ids = {"think_open": think_open, "think_close": think_close}
    tags = {"thinking_tags": thinking_tags} if thinking_tags else {}
    settings = nemo({THINK_TAG.flag: True, "token_ids": ids}, **tags)
    malformed = any(think_tags.is_malformed(think_tags.Turn(**turn), settings) for turn in turns)
    found = checks.RewardChecks(False, False, False, malformed_think_tag=malformed)
    shaping = outcome.finalize(reward, found, tokens.Tokens([], []), settings)
    return {"malformed": THINK_TAG.name in shaping.fired, "reward": shaping.final}


def with_state(capture):
    effort = capture.effort and capture.effort.model_dump()
    return {"settings": {**asdict(capture), "effort": effort}, "state": capture.to_state()}


def settings_from_configs(penalties, effort):
    given = nemo(penalties, effort)
    return with_state(
        record.CaptureSettings.from_configs(given.reward_penalties, given.effort_levels)
    )


def require_compatible(saved, current):
    ours = record.settings_record(nemo())
    try:
        record.require_compatible(ours | {"capture": saved}, ours | {"capture": current})
    except record.SettingsChanged as refusal:
        return {"differences": refusal.differences}
    return {"differences": []}


def validated(kind, value):
    adapter = TypeAdapter(kind)
    return adapter.dump_python(adapter.validate_python(value))


def aggregate(observations, **given):
    rewards = defaultdict(Counter)
    for seen in map(Observation.model_validate, observations):
        rewards[seen.log_context.agent_name if seen.log_context else ""][seen.reward] += 1
    shares = {key: Counter(values) for key, values in given["metrics"].items()}
    return metrics.aggregate(shares, rewards, careful=False)


def result_tables(observations):
    tables = defaultdict(list)
    for table, cell in result_rows(map(Observation.model_validate, observations)):
        tables[table].append([cell])
    return tables


FUNCTIONS = {
    "constants": constants,
    "RewardPenaltyConfig": lambda value: nemo(penalties=value).reward_penalties.model_dump(),
    "EffortLevelsConfig": lambda value: nemo(effort=value).effort_levels.model_dump(),
    "has_duplicated_reasoning": lambda output_items: checks.has_duplicated_reasoning(
        episode(output_items), careful=False
    ),
    "has_empty_final_answer": lambda output_items: checks.has_empty_final_answer(
        episode(output_items), careful=False
    ),
    "effort_shaping_enabled": lambda config: nemo(effort=config).effort_levels.enabled,
    "is_low_effort": lambda row, config: checks.is_low_effort(
        row, nemo(effort=config).effort_levels.low_string, careful=False
    ),
    "has_unwanted_tokens": lambda generations, unwanted_ids: tokens.has_unwanted_tokens(
        generations, unwanted_ids
    ),
    "RewardChecks": lambda **given: three_checks(checks.RewardChecks(**given)),
    "compute_reward_checks": compute_reward_checks,
    "shape_effort_reward": lambda reward, length, config: outcome.shape_effort(
        reward, length, nemo(effort=config)
    )._asdict(),
    "finalize_capture_reward": finalize,
    "malformed_think_tag": malformed_think_tag,
    "message_flags": lambda item: think_tags.message_flags(item, nemo())._asdict(),
    "settings_from_configs": settings_from_configs,
    "settings_from_state": lambda value: with_state(record.CaptureSettings.from_state(value)),
    "settings_require_compatible": require_compatible,
    "parse_reward_log_context": lambda value: validated(LogContext | None, value),
    "finalized_reward_from_state": lambda value: validated(Observation, value),
    "calculate_single_metric": lambda values, batch_size, key_name: metrics.describe(
        Counter(values), batch_size, key_name, careful=False
    ),
    "aggregate_capture_reward_metrics": aggregate,
    "capture_reward_result_tables": result_tables,
}


def same(found, expected):
    if isinstance(expected, dict):
        return set(found) == set(expected) and all(same(found[k], v) for k, v in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(same, found, expected))
    if isinstance(expected, float) and found is not None:
        return abs(found - expected) <= 1e-9 or (math.isnan(found) and math.isnan(expected))
    return found == expected and isinstance(found, bool) == isinstance(expected, bool)


@pytest.mark.parametrize(
    "case",
    json.loads(VECTORS.read_text(encoding="utf-8"), object_hook=decoded)["cases"],
    ids=lambda case: str(case["id"]),
)
def test_nemo_mode_shaping_equals_upstream(case):
    try:
        found = FUNCTIONS[case["fn"]](**case["input"])
    except (DataError, ValidationError):
        found = {"error": True}
    if case["output"] == {"error": True}:
        assert found == case["output"]
    else:
        assert same(found, case["output"]), found
