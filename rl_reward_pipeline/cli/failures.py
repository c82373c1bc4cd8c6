"""Diagnoses in the terminal: the ranked kinds of failure, and one run's cause."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, FAILURE_KINDS, Diagnosis
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.diagnosis.ranking import RankedKind, rank_kinds

_EXAMPLES = 2
_KINDS_IN_FULL = 3
_NAMES = 3


def print_diagnoses(console: Console, diagnoses: Sequence[Diagnosis]) -> None:
    """Each run, then the kinds, which so stay on the screen."""
    for position, diagnosis in enumerate(diagnoses):
        console.line(min(position, 1))
        console.print(Text(f"Run {shorten(diagnosis.trajectory_id, 200)}", style="bold"))
        print_diagnosis(console, diagnosis)
    if len(diagnoses) > 1:
        console.line()
        print_kinds(console, diagnoses)


def print_kinds(console: Console, diagnoses: Sequence[Diagnosis]) -> None:
    kinds = rank_kinds(diagnoses)
    for harness, whose in ((False, "the agent"), (True, "the harness or the environment")):
        if own := [kind for kind in kinds if kind.kind.harness is harness]:
            count = counted(sum(kind.runs for kind in own), "failure")
            console.line(1 if harness and len(own) < len(kinds) else 0)
            console.print(Text(f"What to mend first: {count} of {whose}, by kind", style="bold"))
            for rank, kind in enumerate(own):
                _print_kind(console, kind, in_full=rank < _KINDS_IN_FULL)


def print_diagnosis(console: Console, diagnosis: Diagnosis) -> None:
    kind = FAILURE_KINDS.get(diagnosis.kind, FAILURE_KINDS["other"])
    if diagnosis.sure:
        headline = (
            f"Likely broke at step {diagnosis.step} ({diagnosis.confidence:.0%} of the blame)"
        )
        console.print(Text(headline, style="bold red"))
    elif diagnosis.candidates:
        console.print(Text(f"The cause is unclear. Candidates: {candidates(diagnosis)}", "yellow"))
    lines = {
        "Kind": kind.title,
        "Why": diagnosis.cause,
        "Evidence": diagnosis.evidence,
        "Fix": diagnosis.fix,
        "By": None if diagnosis.by == BY_SIGNALS else diagnosis.by,
        "Note": diagnosis.note,
    }
    for title, text in lines.items():
        if text:
            console.print(f"{title}: {shorten(text, 600)}")


def candidates(diagnosis: Diagnosis) -> str:
    return ", ".join(f"step {one.step} ({one.chance:.0%})" for one in diagnosis.candidates)


def _print_kind(console: Console, ranked: RankedKind, *, in_full: bool) -> None:
    unclear = f"; the step is unclear in {ranked.unclear:,}" if ranked.unclear else ""
    title = Text(f"{ranked.runs:>5,}  {ranked.kind.title}", style="red")
    console.print(Text.assemble(title, f" ({counted(ranked.tasks, 'task')}{unclear})"))
    lines = _details(ranked) if in_full else [Text(f"Fix: {shorten(ranked.fix, 400)}")]
    for line in lines:
        console.print(Padding(line, (0, 0, 0, 7), expand=False))


def _details(ranked: RankedKind) -> list[Text]:
    fixes = [
        f"{counted(len(habit.runs), 'run')}: {shorten(habit.mistake, 200).rstrip('.')}. "
        f"Fix: {shorten(habit.fix, 400)}"
        for habit in ranked.habits
    ]
    places = {"Agents": ranked.agents, "Tools and files": ranked.targets}
    return [
        *map(Text, fixes or [f"Fix: {ranked.fix}"]),
        *(Text(f"{title}: {_commonest(names)}") for title, names in places.items() if names),
        *(
            Text(f"{shorten(one.trajectory_id, 60)}: {shorten(one.cause, 300)}", style="dim")
            for one in ranked.examples[:_EXAMPLES]
        ),
    ]


def _commonest(counts: Mapping[str, int]) -> str:
    shown = [f"{shorten(name, 60)} ({counts[name]:,})" for name in list(counts)[:_NAMES]]
    more = f" and {len(counts) - _NAMES:,} more" if len(counts) > _NAMES else ""
    return ", ".join(shown) + more
