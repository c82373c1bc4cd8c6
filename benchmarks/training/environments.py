"""Small synthetic worlds with a pass/fail outcome, and the traps that fool a step reward."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Protocol

Chatter = Callable[[Random, int], str]
"""A useless tool: from the random source and the turn, something that it never said before."""


class Answer(NamedTuple):
    state: Any
    text: str
    passed: bool | None = None  # None while the episode goes on


class Environment(Protocol):
    prompt: str
    max_steps: int
    start: Any
    calls_tools: bool  # else commands are plain text, answered as the user

    def actions(self, state: Any) -> Sequence[str]: ...

    def seen(self, state: Any) -> Hashable:
        """What the policy conditions on."""
        ...

    def act(self, state: Any, action: str, turn: int, random: Random) -> Answer: ...


@dataclass(frozen=True)
class Tool:
    says: str = "ok"
    needs: tuple[str, ...] = ()
    refuses: str = "Error: a precondition is not met"
    wrong: bool = False  # passes in silence, and the run can no longer succeed
    instead_of: str | None = None  # later tools accept it in that one's place


@dataclass(frozen=True)
class Workflow:
    """Tools that depend on each other. `finish` ends the run, at any time."""

    prompt: str
    tools: Mapping[str, Tool]
    goal: tuple[str, ...]
    chatter: Mapping[str, Chatter] = field(default_factory=dict)
    finish: str = "submit"
    max_steps: int = 20
    sees_mistakes: bool = True  # whether the policy knows that it made a wrong change
    frame: str = "{text}"  # around every answer; it may show the {turn}
    luck: float = 0.0  # the chance that a run passes although its work is not done
    calls_tools: bool = True
    start: tuple[frozenset[str], bool] = (frozenset(), False)

    @cached_property
    def _actions(self) -> list[str]:
        return [*self.tools, *self.chatter, self.finish]

    def actions(self, state: Any) -> Sequence[str]:
        return self._actions

    def seen(self, state: Any) -> Hashable:
        return state if self.sees_mistakes else state[0]

    def act(self, state: Any, action: str, turn: int, random: Random) -> Answer:
        done, spoiled = state
        if action == self.finish:
            complete = done.issuperset(self.goal) or random.random() < self.luck
            return Answer(state, "Submitted.", complete and not spoiled)
        if action in self.chatter:
            text = self.chatter[action](random, turn)
        elif done.issuperset((tool := self.tools[action]).needs):
            if tool.instead_of or not tool.wrong:
                done |= {tool.instead_of or action}
            state, text = (done, spoiled or tool.wrong), tool.says
        else:
            text = tool.refuses
        return Answer(state, self.frame.format(text=text, turn=turn + 1))


_WAYS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1)}


@dataclass(frozen=True)
class Maze:
    """A plan of places: S the start, K a key, D a door that needs it, G the goal, # a wall."""

    prompt: str
    plan: tuple[str, ...]
    names: Callable[[int], str]  # of a place, by its number
    blocked: str | None = "You can't go that way."  # None: the place is merely described again
    chatter: Mapping[str, Chatter] = field(default_factory=dict)
    max_steps: int = 30
    calls_tools: bool = True

    @cached_property
    def _places(self) -> dict[tuple[int, int], tuple[str, str]]:
        cells = [((r, c), mark) for r, row in enumerate(self.plan) for c, mark in enumerate(row)]
        free = [(at, mark) for at, mark in cells if mark != "#"]
        return {at: (mark, self.names(number)) for number, (at, mark) in enumerate(free)}

    @property
    def start(self) -> tuple[tuple[int, int], bool]:
        return next(at for at, (mark, _) in self._places.items() if mark == "S"), False

    def actions(self, state: Any) -> Sequence[str]:
        return [*(f"go {way}" for way in _WAYS), "take key", "look", *self.chatter]

    def seen(self, state: Any) -> Hashable:
        return state

    def act(self, state: Any, action: str, turn: int, random: Random) -> Answer:
        (row, column), has_key = state
        mark, here = self._places[row, column]
        if action in self.chatter:
            return Answer(state, self.chatter[action](random, turn))
        if action == "look":
            return Answer(state, here)
        if action == "take key":
            if mark == "K" and not has_key:
                return Answer(((row, column), True), "Taken.")
            return Answer(state, "There is no key here.")
        down, right = _WAYS[action.removeprefix("go ")]
        to = (row + down, column + right)
        if to not in self._places:
            return Answer(state, self.blocked or here)
        mark, there = self._places[to]
        if mark == "D" and not has_key:
            return Answer(state, "The door is locked.")
        return Answer((to, has_key), there, True if mark == "G" else None)
