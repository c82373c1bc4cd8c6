"""What changed from one set of runs to another, with success paired by task."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import Generic, Literal, NamedTuple, TypeVar

from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.trajectory import ScoredRun

T = TypeVar("T")
ChangeVerdict = Literal["better", "worse", "no_clear_change"]


class RunSummary(NamedTuple):
    id: str
    task_id: str
    succeeded: bool | None  # None without an outcome, or where the failure was not the agent's
    steps: int
    kind: str | None  # of failure
    flags: Sequence[str]

    @classmethod
    def of(cls, scored: ScoredRun) -> "RunSummary":
        run, kind = scored.trajectory, scored.diagnosis.kind if scored.diagnosis else None
        succeeded = run.succeeded if run.succeeded or run.agent_at_fault else None
        return cls(run.id, run.task_id, succeeded, len(run.steps), kind, scored.flags)


@dataclass(frozen=True, slots=True)
class Both(Generic[T]):
    a: T
    b: T


@dataclass(frozen=True, slots=True)
class MovedTask:
    """A task whose success rate moved, with the two runs that show it best."""

    task_id: str
    success_a: float
    success_b: float
    attempts_a: int
    attempts_b: int
    run_a: str
    run_b: str
    kind: str | None  # of the failed one of the two


@dataclass(frozen=True, slots=True)
class Change:
    """All but `only_in` and `without_outcome` is about the tasks with an outcome on both sides."""

    tasks: int
    success_a: float | None  # the mean over tasks, so that each counts once
    success_b: float | None
    interval: tuple[float, float] | None  # 95%, of B less A
    verdict: ChangeVerdict | None
    summary: str
    regressed: list[MovedTask]
    fixed: list[MovedTask]
    kinds: Both[dict[str, int]]  # failed runs
    flags: Both[dict[str, int]]  # runs
    runs: Both[int]
    mean_steps: Both[float | None]
    only_in: Both[int]  # tasks
    without_outcome: Both[int]  # runs


def compare_sets(a: Sequence[RunSummary], b: Sequence[RunSummary]) -> Change:
    before, after = _judged_by_task(a), _judged_by_task(b)
    shared = sorted(before.keys() & after.keys())
    tasks = [_moved(before[task_id], after[task_id]) for task_id in shared]
    runs = [[run for task_id in shared for run in side[task_id]] for side in (before, after)]
    interval = paired_interval(tasks) if tasks else None
    rates = (
        (fmean(t.success_a for t in tasks), fmean(t.success_b for t in tasks)) if tasks else None
    )
    verdict = _verdict(*interval) if interval else None
    tasks.sort(key=lambda task: -abs(task.success_b - task.success_a))
    summary = _summary(len(tasks), rates, interval) if rates and interval else _why_none(a, b)
    return Change(
        tasks=len(tasks),
        success_a=rates[0] if rates else None,
        success_b=rates[1] if rates else None,
        interval=interval,
        verdict=verdict,
        summary=summary + _cheating_note(*runs),
        regressed=[task for task in tasks if task.success_b < task.success_a],
        fixed=[task for task in tasks if task.success_b > task.success_a],
        kinds=Both(*(_tally(r.kind or "other" for r in side if not r.succeeded) for side in runs)),
        flags=Both(*(_tally(flag for run in side for flag in run.flags) for side in runs)),
        runs=Both(*map(len, runs)),
        mean_steps=Both(*(fmean(run.steps for run in side) if side else None for side in runs)),
        only_in=Both(len(before) - len(shared), len(after) - len(shared)),
        without_outcome=Both(*(sum(run.succeeded is None for run in side) for side in (a, b))),
    )


def paired_interval(tasks: Sequence[MovedTask]) -> tuple[float, float]:
    """Student's interval for the mean difference, with the spread of one more flipped attempt.

    Without that, a few tasks that all moved alike by luck would show no spread, and so certainty.
    For one attempt a side it is the adjustment of Agresti and Min (2005), less their shrinkage.
    """
    from scipy.special import stdtrit

    gaps, count = [task.success_b - task.success_a for task in tasks], len(tasks)
    if count < 2:
        return -1.0, 1.0
    mean = fmean(gaps)
    one_flip = fmean((1 / task.attempts_a + 1 / task.attempts_b) / 2 for task in tasks)
    variance = (sum((gap - mean) ** 2 for gap in gaps) + one_flip) / (count - 1)
    half = float(stdtrit(count - 1, 0.975)) * sqrt(variance / count)
    return max(-1.0, mean - half), min(1.0, mean + half)


def _judged_by_task(runs: Iterable[RunSummary]) -> dict[str, list[RunSummary]]:
    tasks = defaultdict(list)
    for run in runs:
        if run.succeeded is not None:
            tasks[run.task_id].append(run)
    return tasks


def _moved(a: Sequence[RunSummary], b: Sequence[RunSummary]) -> MovedTask:
    rate_a, rate_b = (sum(bool(run.succeeded) for run in side) / len(side) for side in (a, b))
    fell = rate_b < rate_a
    run_a = min(a, key=lambda run: (run.succeeded != fell, run.id))
    run_b = min(b, key=lambda run: (run.succeeded == fell, run.id))
    kind = (run_b if fell else run_a).kind
    return MovedTask(run_a.task_id, rate_a, rate_b, len(a), len(b), run_a.id, run_b.id, kind)


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _verdict(low: float, high: float) -> ChangeVerdict:
    return "better" if low > 0 else "worse" if high < 0 else "no_clear_change"


def _summary(tasks: int, rates: tuple[float, float], interval: tuple[float, float]) -> str:
    opening = {
        "better": "B is better than A",
        "worse": "B is worse than A",
        "no_clear_change": "There is no clear change from A to B",
    }[_verdict(*interval)]
    low, high = (f"{100 * end:+.0f}" for end in interval)
    return (
        f"{opening}: success went from {rates[0]:.0%} to {rates[1]:.0%} on the "
        f"{counted(tasks, 'task')} that both ran. Allowing for luck, the true change lies between "
        f"{low} and {high} points."
    )


def _cheating_note(a: Sequence[RunSummary], b: Sequence[RunSummary]) -> str:
    """The verdict takes outcomes as they are stated, and cheating can move those."""
    in_a, in_b = (sum(bool(run.succeeded and run.flags) for run in side) for side in (a, b))
    if not (in_a or in_b):
        return ""
    return f" This counts passes that are flagged as cheating: {in_a:,} in A and {in_b:,} in B."


def _why_none(a: Sequence[RunSummary], b: Sequence[RunSummary]) -> str:
    for name, side in (("A", a), ("B", b)):
        if all(run.succeeded is None for run in side):
            return f"There is no verdict: no run of {name} has an outcome."
    if {run.task_id for run in a} & {run.task_id for run in b}:
        return "There is no verdict: no task has an outcome in both A and B."
    return (
        "There is no verdict: A and B have no task in common. Give runs of the same task the same "
        f"task_id; A has {shorten(a[0].task_id, 60)!r} and B has {shorten(b[0].task_id, 60)!r}."
    )
