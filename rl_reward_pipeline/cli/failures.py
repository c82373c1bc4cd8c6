"""Diagnoses in the terminal: the ranked kinds of failure, and one run's cause."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS, Diagnosis
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.diagnosis.ranking import RankedKind, rank_kinds

_EXAMPLES = 2


def print_diagnoses(console: Console, diagnoses: Sequence[Diagnosis]) -> None:
    """The kinds first where there are several runs, then each run."""
    if len(diagnoses) > 1:
        print_kinds(console, diagnoses, examples=0)
    for position, diagnosis in enumerate(diagnoses):
        console.line(1 if position or len(diagnoses) > 1 else 0)
        console.print(Text(f"Run {shorten(diagnosis.trajectory_id, 200)}", style="bold"))
        print_diagnosis(console, diagnosis)


def print_kinds(
    console: Console, diagnoses: Sequence[Diagnosis], examples: int = _EXAMPLES
) -> None:
    kinds = rank_kinds(diagnoses)
    for harness, whose in ((False, "the agent"), (True, "the harness or the environment")):
        if own := [kind for kind in kinds if kind.kind.harness is harness]:
            count = counted(sum(len(kind.diagnoses) for kind in own), "failure")
            console.line(1 if harness and len(own) < len(kinds) else 0)
            console.print(Text(f"{count} of {whose}, by kind", style="bold"))
            for kind in own:
                _print_kind(console, kind, examples)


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
    }
    for title, text in lines.items():
        if text:
            console.print(f"{title}: {shorten(text, 600)}")


def candidates(diagnosis: Diagnosis) -> str:
    return ", ".join(f"step {one.step} ({one.chance:.0%})" for one in diagnosis.candidates)


def _print_kind(console: Console, ranked: RankedKind, examples: int) -> None:
    unclear = f"; the step is unclear in {ranked.unclear:,}" if ranked.unclear else ""
    title = Text(f"{len(ranked.diagnoses):>5,}  {ranked.kind.title}", style="red")
    console.print(Text.assemble(title, f" ({counted(ranked.tasks, 'task')}{unclear})"))
    lines = [Text(ranked.kind.mend)] + [
        Text(f"{shorten(one.trajectory_id, 60)}: {shorten(one.cause, 300)}", style="dim")
        for one in ranked.examples(examples)
    ]
    for line in lines:
        console.print(Padding(line, (0, 0, 0, 7), expand=False))
