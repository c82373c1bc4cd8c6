"""A group's attempts as paths through shared states.

A state is all that a run has done that lasts, in any order, and the place where it now is. A
refusal, an idle repeat or mere chatter leaves the state as it was.
"""

import re
from collections.abc import Hashable, Sequence
from typing import Literal

import msgspec

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.model.answers import Answers, Exchange

State = tuple[int, str | None]
"""A hash of what was done, and the place."""

START: State = (0, None)

Kind = Literal[
    "unlocked",  # it worked, and the same action got another answer elsewhere
    "change",  # it worked, as it always did
    "reading",  # or a message, or a long error
    "arrival",  # at a place new to the run
    "return",  # to a place; or undoing a deed, or doing it again after that
    "wasted",
    "ending",
]

_MOST_REPEATS = 4  # of one deed that count as progress, so that no action pays for ever
_OPPOSITES = [
    *(("take", verb) for verb in ("drop", "put", "insert")),
    ("open", "close"),
    ("lock", "unlock"),
    ("enable", "disable"),
    ("start", "stop"),
    ("add", "remove"),
    ("create", "delete"),
]
_UNDOING = {*_OPPOSITES, *((second, first) for first, second in _OPPOSITES)}
_UNDOABLE = tuple({verb for pair in _OPPOSITES for verb in pair})
_LONGEST_VERB = max(map(len, _UNDOABLE))
_VERB = re.compile("[a-z]*")
_WHERE_OR_HOW = re.compile(" (?:from|with|into|on|in) ")


class Move(msgspec.Struct, gc=False):
    index: int  # of the step
    before: State
    after: State
    kind: Kind
    event: Hashable  # equal where two runs did the same thing for the first, second... time
    tool: str
    direct: bool = False  # it is neither wasted nor part of a loop


def paths_of(group: Sequence[Trajectory]) -> list[list[Move]]:
    """For each run, a move for each step that was reached."""
    answers = Answers(group)
    lapsing, undoable = _lapsing_actions(answers), _undoable_actions(answers)
    walkers = [_Walker(answers, lapsing, undoable) for _ in group]
    paths = [list(map(walker.move, run)) for walker, run in zip(walkers, answers.runs, strict=True)]
    _mark_endings(group, answers.runs, paths)
    for path in paths:
        _mark_direct(path)
    return paths


class _Walker:
    """Follows one run."""

    def __init__(
        self, answers: Answers, lapsing: set[str], undoable: dict[str, tuple[str, str]]
    ) -> None:
        self._answers, self._lapsing, self._undoable = answers, lapsing, undoable
        self._done, self._place = START
        self._times: dict[Hashable, int] = {}
        self._last_deeds: dict[str, tuple[str, int]] = {}  # by thing: the verb, and a hash
        self._undone: dict[tuple[str, str], int] = {}  # by verb and thing

    def move(self, one: Exchange) -> Move:
        before, answers = (self._done, self._place), self._answers
        placed, chatter = answers.names_place(one), one.action in answers.chatter
        moved = placed and one.answer != self._place
        what = one.answer if moved else (one.action, None if chatter else one.answer)
        earlier = self._times.get(what, 0)
        self._times[what] = earlier + 1
        kind: Kind = "wasted"
        if moved:
            kind, self._place = "return" if earlier else "arrival", one.answer
        elif not (placed or chatter or one.step.idle or one.answer in answers.refusals):
            kind = self._do(one, hash((what, earlier)), earlier)
        after = (self._done, self._place)
        return Move(one.step.index, before, after, kind, (what, earlier), one.tool)

    def _do(self, one: Exchange, deed: int, earlier: int) -> Kind:
        verb, thing = self._undoable.get(one.action, ("", ""))
        last_verb, last_deed = self._last_deeds.get(thing, ("", 0))
        if (last_verb, verb) in _UNDOING:
            del self._last_deeds[thing]
            self._undone[last_verb, thing] = last_deed
            self._done ^= last_deed
            return "return"
        redone = earlier > 0 and (verb, thing) in self._undone
        if earlier and not redone and one.action not in self._lapsing:
            return "wasted"
        deed = self._undone.pop((verb, thing)) if redone else deed
        self._last_deeds[thing] = verb, deed
        self._done ^= deed
        if redone or earlier >= _MOST_REPEATS:
            return "return"
        return _kind_of_deed(one, self._answers)


def _undoable_actions(answers: Answers) -> dict[str, tuple[str, str]]:
    """The verb and thing of each action; or of none, if the group does nothing with an opposite."""
    actions = answers.of_action
    if not any(action[:_LONGEST_VERB].lower().startswith(_UNDOABLE) for action in actions):
        return {}
    return {action: _verb_and_thing(action) for action in actions}


def _verb_and_thing(action: str) -> tuple[str, str]:
    """`take key from box` and `drop key` are about one thing."""
    text = action.lower()
    thing = _VERB.sub("", text, count=1)
    return text[: len(text) - len(thing)], _WHERE_OR_HOW.split(thing, maxsplit=1)[0]


def _kind_of_deed(one: Exchange, answers: Answers) -> Kind:
    call = one.step.call
    if call is None or one.step.failed:
        return "reading"
    if len(answers.of_action[one.action]) > 1:
        return "unlocked"
    if one.step.changes or (call.effect.may_change and not answers.is_noise(one)):
        return "change"
    return "reading"


def _lapsing_actions(answers: Answers) -> set[str]:
    """Those that were refused after they had worked, so that to work again is no idle repeat."""
    found = set()
    for run in answers.runs:
        worked = set()
        for one in run:
            if one.answer not in answers.refusals:
                worked.add(one.action)
            elif one.action in worked:
                found.add(one.action)
    return found


def _mark_endings(
    group: Sequence[Trajectory], runs: Sequence[Sequence[Exchange]], paths: Sequence[list[Move]]
) -> None:
    """A last step ended its run, unless the run seems to have been cut off there."""
    survived = {(one.action, one.answer) for run in runs for one in run[:-1]}
    tried, longest = {action for action, _ in survived}, max(map(len, runs))
    for number, (run, path) in enumerate(zip(runs, paths, strict=True)):
        for last in run[-1:]:
            out_of_time = len(run) == longest and last.action in tried
            if group[number].succeeded or not (
                out_of_time or (last.action, last.answer) in survived
            ):
                path[-1].kind, path[-1].after = "ending", (number, "\0")


def _mark_direct(path: Sequence[Move]) -> None:
    """The direct way leaves each state by the move with which the run left it last."""
    last_left = {move.before: position for position, move in enumerate(path)}
    position = 0
    while position < len(path):
        position = last_left[path[position].before]
        path[position].direct = path[position].kind != "wasted"
        position += 1
