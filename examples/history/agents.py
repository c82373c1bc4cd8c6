"""Scripted agents: which commands one attempt runs, and which of them go wrong."""

import re
from dataclasses import dataclass
from random import Random
from typing import Literal

from history.plan import Plan, Stage

AGENTS = ("careful", "steady", "hasty", "crew")
# The chance of a fault at each stage. The crew shares its stages between the last two.
FAULT_RATES = {"careful": 0.07, "steady": 0.18, "hasty": 0.36, "analyst": 0.1, "editor": 0.3}
SLIP_RATE = 0.12
SILENT_SHARE = 0.55

# The first file or table that a command reads.
_INPUT = re.compile(
    r"\b(?:orders|picked|products|app|region|paid|names|service|times|warnings|count)"
    r"(?=\.(?:csv|log|txt))|\b(?:conf|uploads)(?=/)|(?<=[A-Z] )(?:orders|picked|products)\b"
)


@dataclass(frozen=True)
class Move:
    intent: str
    command: str
    name: str | None  # set where several agents share the run
    mistake: Literal["slip", "fault"] | None = None


def script(plan: Plan, agent: str, rng: Random) -> list[Move]:
    """One attempt. It has at most one fault, which the agent does not notice."""
    crew = agent == "crew"
    looks = rng.sample(plan.looks, rng.randint(0, 3))
    moves = [Move("", look, "scout" if crew else None) for look in looks]
    if moves and rng.random() < SLIP_RATE:
        moves.append(Move("", moves[-1].command, moves[-1].name, "slip"))
    for part in plan.stages:
        name = rng.choice(("analyst", "editor")) if crew else None
        spoiled = any(move.mistake == "fault" for move in moves)
        moves += _work(part, name, 0.0 if spoiled else FAULT_RATES[name or agent], rng)
    reviews = rng.sample(plan.reviews, rng.randint(0, 2))
    return moves + [Move("", review, "checker" if crew else None) for review in reviews]


def _work(part: Stage, name: str | None, fault_rate: float, rng: Random) -> list[Move]:
    right = Move(part.intent, rng.choice(part.right), name)
    if rng.random() < fault_rate:
        silent = rng.random() < SILENT_SHARE
        command = rng.choice(part.wrong) if silent else _misspelt(right.command, rng)
        return [Move(part.intent, command, name, "fault")]
    if fault_rate and rng.random() < SLIP_RATE:
        return [Move(part.intent, _misspelt(right.command, rng), name, "slip"), right]
    return [right]


def _misspelt(command: str, rng: Random) -> str:
    """The command with a letter lost from the name of its input, or from its first word."""
    word = _INPUT.search(command) if rng.random() < 0.75 else None
    end = word.end() if word else command.index(" ")
    lost = max(end - 2, 1)
    return command[:lost] + command[lost + 1 :]
