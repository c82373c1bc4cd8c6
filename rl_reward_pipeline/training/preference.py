"""TRL's preference pairs: two different next steps after the very same conversation.

DPO counts every token of `chosen` and `rejected`, so each is one message of the agent's. Attempts
form a tree, and where it forks, a branch is worth the mean outcome of the runs that took it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from rl_reward_pipeline.core.group_baseline import finite
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import ScoredRun, Step, StepRow
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection, fair_outcomes, reached


@dataclass(frozen=True, slots=True)
class _Attempt:
    scored: ScoredRun
    outcome: float
    steps: list[tuple[Step, StepRow]]

    def message(self, depth: int) -> dict[str, Any]:
        step, row = self.steps[depth]
        return chat.written(step, row.step_index, parsed=True)

    def exchange(self, depth: int) -> chat.Chat:
        step, row = self.steps[depth]
        return [self.message(depth), *chat.answers(step, row.step_index)]

    def decision(self, depth: int) -> object:
        """The words around a call change nothing that follows, so they make no fork."""
        message = self.message(depth)
        return message.get("tool_calls") or message["content"]

    def prompt(self, depth: int) -> chat.Chat:
        earlier = (message for index in range(depth) for message in self.exchange(index))
        return [*chat.prompt_of(self.scored.trajectory), *earlier]

    def characters(self, depth: int) -> int:
        size = sum(len(message.content) for message in self.scored.trajectory.context)
        size += sum(len(s.result or "") + len(s.reply or "") for s, _ in self.steps[:depth])
        return size + sum(len(s.reasoning) + len(s.action) for s, _ in self.steps[: depth + 1])


_Branch = list[_Attempt]


def pair_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    runs = selection.prompted(selection.trusted(task, judged=True))
    outcomes = fair_outcomes(runs)
    attempts = [_Attempt(run, outcomes[run.trajectory.id], reached(run)) for run in runs]
    attempts.sort(key=lambda one: (-one.outcome, -(one.scored.mean_reward or 0)))
    paired: set[str] = set()
    for depth, branches in _forks(attempts):
        for better, worse in _best_against_worst(branches, selection.settings.min_margin):
            chosen, rejected = better[0], worse[-1]
            if cause := _why_not(chosen, rejected, depth, selection):
                selection.left_out[cause] += 1
                continue
            paired.update(one.scored.trajectory.id for one in (*better, *worse))
            yield {
                "prompt": chosen.prompt(depth),
                "chosen": [chosen.message(depth)],
                "rejected": [rejected.message(depth)],
                "tools": chat.tools_text(chosen.scored.trajectory),
                # TRL would put a column named `margin` into its loss.
                "outcome_margin": finite(_worth(better) - _worth(worse)),
                "chosen_id": chosen.scored.trajectory.id,
                "rejected_id": rejected.scored.trajectory.id,
                "step_index": chosen.steps[depth][1].step_index,
            }
    unpaired = len(runs) - len(paired)
    selection.left_out["runs with no partner of the same prompt and min_margin"] += unpaired
    selection.groups_without_signal += bool(runs) and not paired


def _forks(attempts: Sequence[_Attempt]) -> Iterator[tuple[int, list[_Branch]]]:
    """Each place that several attempts came to by the same messages, and what they did there."""
    together = _alike(attempts, lambda one: (one.prompt(0), chat.tools_of(one.scored.trajectory)))
    waiting = [(0, group) for group in together]
    while waiting:
        depth, group = waiting.pop()
        going_on = [one for one in group if depth < len(one.steps)]
        if len(going_on) > 1:
            yield depth, _alike(going_on, methodcaller("decision", depth))
            together = _alike(going_on, methodcaller("exchange", depth))
            waiting += [(depth + 1, group) for group in together]


def _alike(attempts: Iterable[_Attempt], part: Callable[[_Attempt], object]) -> list[_Branch]:
    groups = defaultdict(list)
    for attempt in attempts:
        groups[digest(part(attempt))].append(attempt)
    return list(groups.values())


def _best_against_worst(branches: list[_Branch], least: float) -> Iterator[tuple[_Branch, _Branch]]:
    """And so on inwards. Cheats rank last, so the first run of a better branch is never one."""
    ranked = sorted(branches, key=_worth, reverse=True)
    for better, worse in zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False):
        if _worth(better) - _worth(worse) >= least:
            yield better, worse


def _worth(branch: _Branch) -> float:
    return sum(one.outcome / len(branch) for one in branch)


def _why_not(chosen: _Attempt, rejected: _Attempt, depth: int, selection: Selection) -> str | None:
    if (
        max(chosen.characters(depth), rejected.characters(depth))
        > selection.settings.max_characters
    ):
        return "pairs past max_characters"
    (_, row), (_, other) = chosen.steps[depth], rejected.steps[depth]
    if not chosen.scored.verdicts.get(row.step_index, True):
        return "pairs whose chosen step a person labelled bad"
    if rejected.scored.verdicts.get(other.step_index):
        return "pairs whose rejected step a person labelled good"
    if selection.is_good(rejected.scored, other) and not selection.is_good(chosen.scored, row):
        return "pairs in which the better run took the worse step"
    return None
