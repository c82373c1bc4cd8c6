"""A step's advantage from the graph of its group's states. docs/methods.md explains each term.

The constants were chosen by training, with `benchmarks.training`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain

from rl_reward_pipeline.core.group_baseline import group_advantages, has_spread
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.model.state_graph import START, Move, State, paths_of

Paths = Sequence[Sequence[Move]]
Table = list[list[float]]
"""A number for each move of each path."""

_WASTED = 0.5  # a wasted step is worth this share of its state
_STATE_WEIGHT = 2.0
_MOST_FROM_STATE = 3.0
_PADDING_COST = 0.1  # charged to winners alone, so that giving up cannot escape it
_DECISIVE_BONUS = 2.0

_LASTING = ("unlocked", "change")
_DEEDS = (*_LASTING, "arrival")
# Gains, where what had to be unlocked and a new place each gain 1.
_CHANGE, _CHANGE_BESIDE_UNLOCKS = 0.3, 0.1
_READING = 0.3  # only in a group with no deed at all
_HORIZON = 0.4  # below a half, so that progress now always beats a detour before it
# A gain falls to 0 as this share of the group makes it too. A change may be the wrong one.
_COMMONPLACE, _COMMONPLACE_CHANGE = 0.7, 0.4
_DETOUR = 0.3  # of the worth of the other deeds from its state
_VARIETY = 0.1
_TRYING = 0.1  # not ending the run at its start, or where others ended theirs in vain
_HANDING_IN = 0.5  # ending a run that did more than the others: only so can it ever pass


def graph_advantages(
    group: Sequence[Trajectory], outcomes: Mapping[str, float]
) -> dict[str, tuple[float | None, ...]]:
    """By trajectory id, for two attempts or more; None for a step that was not reached."""
    paths, totals = paths_of(group), [outcomes[run.id] for run in group]
    if has_spread(totals):
        table = _by_outcome(paths, group_advantages(totals, "grpo"))
    elif all(run.succeeded for run in group):
        table = _by_state(paths, [1.0] * len(paths))
    else:
        table = _by_progress(paths)
    found = {}
    for run, path, row in zip(group, paths, table, strict=True):
        values: list[float | None] = [None] * len(run.steps)
        for move, value in zip(path, row, strict=True):
            values[move.index] = (value and round(value, 9)) or 0.0
        found[run.id] = tuple(values)
    return found


def _by_outcome(paths: Paths, standing: Sequence[float]) -> Table:
    """The run's standardised outcome, and how the step stood among those from its state."""
    events = [{move.event for move in path} for path in paths]
    winners = [own for own, value in zip(events, standing, strict=True) if value > 0]
    losers = [own for own, value in zip(events, standing, strict=True) if value <= 0]
    common = set.intersection(*winners)
    among_losers = Counter(event for own in losers for event in own & common)

    needless = _needless_readings(
        [p for p, value in zip(paths, standing, strict=True) if value > 0]
    )

    def advantage(move: Move, value: float, gap: float) -> float:
        if move.event in common:
            missed = 1 - among_losers[move.event] / len(losers)
            return value + gap + _DECISIVE_BONUS * missed * (move.kind in (*_DEEDS, "reading"))
        if not move.direct:  # and a winner did without it
            return gap + (-_PADDING_COST if value > 0 else value)
        return 0.0 if move.event in needless else value + gap

    low, high = min(standing), max(standing)
    by_state = _by_state(paths, [(value - low) / (high - low) for value in standing])
    return [
        [advantage(move, value, gap) for move, gap in zip(path, gaps, strict=True)]
        for path, value, gaps in zip(paths, standing, by_state, strict=True)
    ]


def _needless_readings(winners: Paths) -> set[Hashable]:
    """What a winner read besides doing all that the briefest one did."""
    ways = [{move.event: move.kind for move in path if move.direct} for path in winners]
    fewest = min(map(len, ways))
    briefest = set().union(*(way for way in ways if len(way) == fewest))
    longer = (way for way in ways if way.keys() >= briefest)
    return {event for way in longer for event in way.keys() - briefest if way[event] == "reading"}


def _by_state(paths: Paths, outcomes: Sequence[float]) -> Table:
    """By how the runs fared that came where the step led.

    Nothing is discounted, so a long and safe way loses nothing to a short and risky one.
    """
    values = _means(
        (state, outcome)
        for path, outcome in zip(paths, outcomes, strict=True)
        for state in {START, *[move.after for move in path]}
    )
    worth = [[values[move.after] * (1 if move.direct else _WASTED) for move in p] for p in paths]
    gaps = _against_state(paths, worth)
    return [
        [gap if move.direct or gap < 0 else 0.0 for move, gap in zip(path, row, strict=True)]
        for path, row in zip(paths, gaps, strict=True)
    ]


def _by_progress(paths: Paths) -> Table:
    """With no outcome to learn from: by what the step got to work, and what soon followed."""
    gains = _gains(paths)
    values = _state_values(paths, list(map(_gains_to_go, paths, gains)))
    taken = Counter(edge for path in paths for edge in {(move.before, move.after) for move in path})

    deeds = [sum(move.kind in _DEEDS for move in path) for path in paths]
    usual = sum(deeds) / len(deeds)
    far_ends = {path[-1].after for path, own in zip(paths, deeds, strict=True) if own > usual}
    ended = Counter(move.before for path in paths for move in path[-1:] if move.kind == "ending")

    def worth(move: Move, gain: float) -> float:
        if move.kind == "ending":
            return _HANDING_IN * (move.after in far_ends and ended[move.before] == 1)
        trying = _TRYING * (move.before == START or ended[move.before] > 1)
        if move.kind == "wasted":
            return trying + _WASTED * values[move.before]
        # Every way failed, so the less trodden is the likelier to be right.
        untrodden = 1 - taken[move.before, move.after] / len(paths)
        variety = untrodden * (gain + _VARIETY * (move.kind in _DEEDS))
        return trying + gain + variety + _HORIZON * values[move.after]

    table = [list(map(worth, path, row)) for path, row in zip(paths, gains, strict=True)]
    return _against_state(paths, _with_detours_capped(paths, table))


def _with_detours_capped(paths: Paths, worth: Table) -> Table:
    """A deed that the next unlock did not need is worth less than the others from its state.

    Otherwise a wrong change that passes in silence is paid for all the progress that follows it.
    """
    needs, detours, others = _needs(paths), [], []
    for number, path in enumerate(paths):
        needed = None
        for position, move in reversed(list(enumerate(path))):
            if move.kind in _LASTING and needed is not None and move.event not in needed:
                detours.append((number, position, move.before))
            elif move.kind in _DEEDS:
                others.append((move.before, worth[number][position]))
            needed = needs[move.event] if move.kind == "unlocked" else needed
    caps, capped = _means(others), [list(row) for row in worth]
    for number, position, state in detours:
        capped[number][position] = min(worth[number][position], _DETOUR * caps.get(state, math.inf))
    return capped


def _needs(paths: Paths) -> dict[Hashable, set[Hashable]]:
    """For each thing that was unlocked, the deeds that came before it in every run."""
    needs: dict[Hashable, set[Hashable]] = {}
    for path in paths:
        made: set[Hashable] = set()
        for move in path:
            if move.kind == "unlocked":
                needs[move.event] = needs.get(move.event, made) & made
            if move.kind in _LASTING:
                made.add(move.event)
    return needs


def _gains(paths: Paths) -> Table:
    """A tool pays once a run for what is merely new, or a run could farm it with new arguments."""
    makers = Counter(move.event for path in paths for move in path)
    kinds = {move.kind for path in paths for move in path}
    full = {
        "unlocked": 1.0,
        "arrival": 1.0,
        "change": _CHANGE_BESIDE_UNLOCKS if "unlocked" in kinds else _CHANGE,
        "reading": _READING if kinds.isdisjoint(_DEEDS) else 0.0,
    }
    table = []
    for path in paths:
        row, paid = [], set()
        for move in path:
            gain, others = full.get(move.kind, 0.0), makers[move.event] - 1
            if move.kind == "reading" or (move.kind == "change" and not others):
                gain *= (move.tool, move.kind) not in paid
                paid.add((move.tool, move.kind))
            commonplace = _COMMONPLACE_CHANGE if move.kind == "change" else _COMMONPLACE
            row.append(gain * max(0.0, 1 - others / len(paths) / commonplace))
        table.append(row)
    return table


def _gains_to_go(path: Sequence[Move], gains: Sequence[float]) -> list[float]:
    later = [0.0]
    for move, gain in zip(reversed(path), reversed(gains), strict=True):
        later.append(later[-1] if move.kind == "wasted" else gain + _HORIZON * later[-1])
    return later[::-1]


def _state_values(paths: Paths, returns: Table) -> dict[State, float]:
    """The mean over the runs that were in a state. `returns` has one more, for each path's end."""
    visits: list[tuple[State, float]] = []
    for path, row in zip(paths, returns, strict=True):
        best: dict[State, float] = {}
        for state, value in zip([START, *(move.after for move in path)], row, strict=True):
            best[state] = max(value, best.get(state, 0.0))
        visits += best.items()
    return _means(visits)


def _against_state(paths: Paths, worth: Table) -> Table:
    """Each move's worth less the mean of all moves from its state. Waste never gains."""
    before = [move.before for path in paths for move in path]
    means = _means(zip(before, chain.from_iterable(worth), strict=True))

    def gap(move: Move, value: float) -> float:
        # Dividing by the root keeps a signal in states from which success is still rare.
        mean = means[move.before]
        scaled = _STATE_WEIGHT * (value - mean) / math.sqrt(mean) if mean else 0.0
        most = 0.0 if move.kind == "wasted" else _MOST_FROM_STATE
        return scaled if scaled < most else most

    return [list(map(gap, path, row)) for path, row in zip(paths, worth, strict=True)]


def _means(values: Iterable[tuple[State, float]]) -> dict[State, float]:
    by_state = defaultdict(list)
    for state, value in values:
        by_state[state].append(value)
    return {state: math.fsum(own) / len(own) for state, own in by_state.items()}
