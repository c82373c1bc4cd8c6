"""Runs as format 1 stored them, with untyped `details` where there are now fields."""

from dataclasses import replace
from typing import Any

import msgspec

from rl_reward_pipeline.core.facts.steps import with_statuses
from rl_reward_pipeline.core.trajectory import Trajectory


def upgraded(body: dict[str, Any]) -> Trajectory:
    details = body["details"]
    for step in body["steps"]:
        step |= step["details"]
        step["landed_earlier"] = "maybe" if step.get("ran_before") else "no"
    body |= {"findings": details.get("findings", ()), "rollout": details.get("nemo_row")}
    body["tools"] = details["tools"] if isinstance(details.get("tools"), list) else ()
    if "queue" in details:
        body["queue_attempt"] = details | {"number": details["attempt"], "zone_unsure": True}
    run = msgspec.convert(body, Trajectory)
    if run.scripted:
        return run
    # Its statuses overlooked some failures, which its scorers then read for themselves.
    steps = [s if s.status == "failed" else replace(s, status="unknown") for s in run.steps]
    return replace(run, steps=with_statuses(steps))
