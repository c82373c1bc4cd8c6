"""What a group's calls and answers mean, told from how they recur across its attempts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import msgspec

from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.patterns import Hinted
from rl_reward_pipeline.core.trajectory import Trajectory

_EDGE = 150  # characters at each end of an answer; the middle is compared only by its length
_OFTEN = 10
# A word of hex digits with a decimal one. A pattern that opens with a class is found sooner.
_NUMBER = re.compile(r"([\da-f](?<!\w.)(?:(?<=\d)|[a-f]*+\d)[\da-f]*+)\b")
_STATED_ACTION = Hinted(
    r"(?:<action>|^action:)\s*([^\n<]+)", re.IGNORECASE | re.MULTILINE, hints="<action>|action:"
)
_MOVE = re.compile(
    r"(?:go(?:to)?|walk|cd|navigate|(?:move[ _])?(?:to|north|south|east|west|up|down|left|right))"
    r"(?![a-z])",
    re.IGNORECASE,
)
_GLANCE = re.compile(r"(?:look|examine|inventory|help)\b", re.IGNORECASE)
_POLITE_REFUSAL = re.compile(
    r"\W*(?:you )?(?:can(?:not|.t)|need|must|do(?: not|n.t) have|bump|already|blocked|denied"
    r"|nothing (?:happen|to)|there(?: is|.s) no|not (?:yet|now|ready|allowed|possible)"
    r"|no (?:exit|way|door|effect)|(?:it.s|it is|(?:the )?\w+ is) (?:locked|closed|already))",
    re.IGNORECASE,
)


class Exchange(msgspec.Struct, gc=False):
    step: StepFacts
    action: str
    answer: str
    tool: str
    refused: bool  # an error with much to say, such as a test's, is a finding and no refusal
    masked: bool = False  # the answer held a passing number


class Answers:
    """The exchanges of each run, with the kinds of action and answer that the group shows."""

    def __init__(self, group: Sequence[Trajectory]) -> None:
        self.runs = [list(map(_exchange, facts_of(run))) for run in group]
        _mask_passing_numbers(self.runs)
        exchanges = [one for run in self.runs for one in run]
        self.of_action: dict[str, set[str]] = defaultdict(set)
        self._askers: dict[str, set[str]] = defaultdict(set)  # by answer
        for one in exchanges:
            self.of_action[one.action].add(one.answer)
            self._askers[one.answer].add(one.action)
        self._heard = Counter([one.answer for one in exchanges])
        self._heard_again = self._heard_again_in_a_run()
        self.refusals = {one.answer for one in exchanges if one.refused}
        self.chatter = set(filter(self._chatters, self.of_action))
        self.refusals |= self._unworded_refusals()
        uses = Counter([one.tool for one in exchanges])
        repeating = {one.tool for one in exchanges if self._heard[one.answer] > 1}
        self._inexhaustible = {tool for tool in uses.keys() - repeating if uses[tool] > 3}
        movers = set(filter(self._moves, self.of_action))
        places = {answer for action in movers for answer in self.of_action[action]} - self.refusals
        self._places = places if len(places) > 1 else set()
        self._asking_where = movers | self.chatter

    def is_noise(self, one: Exchange) -> bool:
        """Whether the answer is fresh numbers, or comes from a tool that never repeats itself."""
        return one.masked or one.tool in self._inexhaustible

    def names_place(self, one: Exchange) -> bool:
        """Whether the answer says where the run now is, as a room's name or a page's title does."""
        return one.answer in self._places and one.action in self._asking_where

    def _heard_again_in_a_run(self) -> dict[str, int]:
        """By answer, how often it came to a run that had heard it before."""
        again = dict(self._heard)
        for run in self.runs:
            for answer in {one.answer for one in run}:
                again[answer] -= 1
        return {answer: count for answer, count in again.items() if count}

    def _moves(self, action: str) -> bool:
        varied = len(self.of_action[action] - self.refusals) > 2
        return action not in self.chatter and (varied or _MOVE.match(action) is not None)

    def _chatters(self, action: str) -> bool:
        """It only looks around, or says one thing after another that nothing leads back to."""
        answers = self.of_action[action]
        if not answers.isdisjoint(self.refusals):
            news = answers - self.refusals
            always_new = len(news) > 2 and all(self._heard[answer] == 1 for answer in news)
            return always_new and not _MOVE.match(action)
        if _GLANCE.match(action):
            return True
        if len(answers) == 1 or _MOVE.match(action):
            return False
        return not any(one in self._heard_again and len(self._askers[one]) > 1 for one in answers)

    def _unworded_refusals(self) -> set[str]:
        """The answer heard most, if it is what several actions get until their time has come.

        Unlike the name of a place, it does not tell what an action will get next.
        """
        often = {answer: count for answer, count in self._heard_again.items() if count >= _OFTEN}
        for answer, _ in Counter(often).most_common(1):
            if answer in self.refusals or len(self._askers[answer]) < 3:
                break
            following = defaultdict(set)
            for before, one in (pair for run in self.runs for pair in pairwise(run)):
                if before.answer == answer and not one.refused and one.action not in self.chatter:
                    following[one.action].add(one.answer)
            if any(len(answers) > 1 and answer in answers for answers in following.values()):
                return {answer}
        return set()


def _exchange(step: StepFacts) -> Exchange:
    action, answer = step.key, step.reply if step.result is None else step.result
    if not step.logged.calls and (stated := _STATED_ACTION.findall(action)):
        action = stated[-1].strip()
    tool = (step.call and step.call.tool) or action.partition(" ")[0]
    if len(answer) > 2 * _EDGE:
        answer = f"{answer[:_EDGE]} {len(answer)} {answer[-_EDGE:]}"
        return Exchange(step, action, answer, tool, False)
    return Exchange(step, action, answer, tool, step.failed or bool(_POLITE_REFUSAL.match(answer)))


def _mask_passing_numbers(runs: Sequence[Sequence[Exchange]]) -> None:
    """Blank the ids, times and turn counters that would make every answer look new.

    A number is known by the text around it. It passes if it is hardly ever the same twice, or if
    the turn alone decides it.
    """
    pieces = {answer: _NUMBER.split(answer) for answer in {x.answer for run in runs for x in run}}
    slots = {
        answer: [(at, (parts[at - 1][-6:], parts[at + 1][:2])) for at in range(1, len(parts), 2)]
        for answer, parts in pieces.items()
        if len(parts) > 1
    }
    seen = defaultdict(list)
    for run in runs:
        for turn, one in enumerate(run):
            for at, slot in slots.get(one.answer, ()):
                seen[slot].append((turn, pieces[one.answer][at]))
    passing = {slot for slot, numbers in seen.items() if len(numbers) > 3 and _pass(numbers)}
    if not passing:
        return
    for answer, own in slots.items():
        for at, slot in own:
            if slot in passing:
                pieces[answer][at] = "#"
    for one in (one for run in runs for one in run):
        steady = "".join(pieces[one.answer])
        one.answer, one.masked = steady, steady != one.answer


def _pass(numbers: Sequence[tuple[int, str]]) -> bool:
    turns, values = (len(set(column)) for column in zip(*numbers, strict=True))
    return values > 0.8 * len(numbers) or 2 < values == turns == len(set(numbers))
