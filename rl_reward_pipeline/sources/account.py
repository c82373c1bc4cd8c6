"""An account of what was read from a source, and of all that was passed over."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.core.progress import Progress

OF_AN_EARLIER_SOURCE = "files that an earlier source has too"
_MAX_NOTES = 100  # of one file, whose roles and field names are the user's to invent
_SHOWN_NOTES = 20
_SHOWN_NAMES = 5


@dataclass(slots=True)
class FileNotes:
    """What reading one file found, beside its runs."""

    records: int = 0  # that gave a run
    passed_over: dict[str, int] = field(default_factory=dict)  # by a plural phrase
    table_rows: int = 0  # rows of the side table that were used; for the table itself, all of them
    is_table: bool = False
    is_unfinished: bool = False

    def pass_over(self, counts: Counter[str]) -> None:
        for phrase, count in counts.items():
            shown = shorten(mask(phrase), 200)
            if shown not in self.passed_over and len(self.passed_over) >= _MAX_NOTES:
                shown = "things of still other kinds"
            self.passed_over[shown] = self.passed_over.get(shown, 0) + count

    def without(self, names: Collection[str]) -> "FileNotes":
        """Less the notes that quote any of these names."""
        kept = {
            phrase: count
            for phrase, count in self.passed_over.items()
            if not any(name.lower() in phrase.lower().partition('"')[2] for name in names)
        }
        return replace(self, passed_over=kept)


@dataclass(frozen=True, slots=True)
class Tally:
    """A source's runs that are alike in the first four."""

    format: str | None  # None for forgotten runs
    outcome_field: str
    has_outcome: bool
    clash: str
    runs: int
    steps: int
    stepless: int
    lowest: float | None
    highest: float | None
    first_id: str | None


@dataclass(slots=True)
class Account:
    source: str
    files: int | None = None  # None for a queue
    formats: dict[str, int] = field(default_factory=dict)  # runs
    runs: int = 0
    steps: int = 0
    outcomes: dict[str, int] = field(default_factory=dict)  # runs, by the field that gave one
    passed_over: dict[str, int] = field(default_factory=dict)
    files_passed_over: dict[str, list[str]] = field(default_factory=dict)  # by cause
    waiting: list[str] = field(default_factory=list)  # files that are still being written
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """All but the warnings, in a few lines."""
        lines = [f"{self.source}: {self._summary()}"]
        notes = [
            f"{cause} ({len(names):,}): {_some(names)}"
            for cause, names in self.files_passed_over.items()
        ]
        notes += [f"{phrase} ({count:,})" for phrase, count in self.passed_over.items()]
        lines += [f"  passed over {note}" for note in notes[:_SHOWN_NOTES]]
        if len(notes) > _SHOWN_NOTES:
            lines.append(f"  passed over {len(notes) - _SHOWN_NOTES} more kinds of thing")
        if self.waiting:
            lines.append(
                f"  waiting for the rest of an incomplete last line in {_some(self.waiting)}"
            )
        return lines

    def tell(self, progress: Progress) -> None:
        for line in self.lines():
            progress.say(line)
        for warning in self.warnings:
            progress.warn(warning)

    def _summary(self) -> str:
        files = "" if self.files is None else f" in {counted(self.files, 'file')}"
        if not self.runs:
            return f"no runs{files}"
        fields = f", from {_shares(self.outcomes)}" if any(self.outcomes) else ""
        graded = f"{sum(self.outcomes.values()):,}" if self.outcomes else "none"
        return (
            f"{counted(self.runs, 'run')} and {counted(self.steps, 'step')}{files}, "
            f"read as {_shares(self.formats)}; {graded} with an outcome{fields}"
        )


def account_of(
    source: str,
    tallies: Collection[Tally],
    files: dict[str, FileNotes] | None = None,
    skipped: Iterable[tuple[str, str]] = (),
    has_pass_mark: bool = True,
) -> Account:
    """`skipped` has each file that was not opened, with the cause."""
    formats, outcomes, by_cause = Counter[str](), Counter[str](), defaultdict(list)
    kept = [tally for tally in tallies if tally.format is not None]
    for tally in kept:
        formats[tally.format or ""] += tally.runs
        outcomes[tally.outcome_field] += tally.runs * tally.has_outcome
    for name, cause in sorted(skipped):
        by_cause[cause].append(name)
    account = Account(
        source,
        formats=dict(formats.most_common()),
        runs=formats.total(),
        steps=sum(tally.steps for tally in kept),
        outcomes=dict((+outcomes).most_common()),
        files_passed_over=dict(by_cause),
        warnings=[f"{source}: {line}" for line in _warnings(kept, has_pass_mark)],
    )
    if files is not None:
        account.files = sum(not notes.is_table for notes in files.values())
        account.waiting = sorted(name for name, notes in files.items() if notes.is_unfinished)
        account.passed_over = _passed_over(files.values(), tallies)
        if not account.files and OF_AN_EARLIER_SOURCE not in by_cause:
            account.warnings.append(f"{source} is empty: it has no log files.")
    return account


def _passed_over(files: Collection[FileNotes], tallies: Collection[Tally]) -> dict[str, int]:
    counts = Counter[str]()
    for notes in files:
        counts.update(notes.passed_over)
    repeats = sum(notes.records for notes in files) - sum(tally.runs for tally in tallies)
    counts["copies or earlier versions of a run that is counted once"] = repeats
    counts["forgotten runs"] = sum(tally.runs for tally in tallies if tally.format is None)
    unused = sum(notes.table_rows if notes.is_table else -notes.table_rows for notes in files)
    counts["rows of the side table whose id no run has"] = unused
    return dict((+counts).most_common())


def _warnings(tallies: Collection[Tally], has_pass_mark: bool) -> Iterable[str]:
    if kept := [tally for tally in tallies if tally.clash == "kept"]:
        yield (
            f"ids clash: {counted(sum(one.runs for one in kept), 'run')} came with the same id as "
            f"a different run. All are kept, the later under ids such as {_example(kept)}."
        )
    if replaced := [tally for tally in tallies if tally.clash == "replaced"]:
        yield (
            f"ids clash: different runs have the same id ({sum(one.runs for one in replaced):,}, "
            f"such as {_example(replaced)}), so the later replaced the earlier. "
            'Set repeated_ids = "keep" on the source to keep both.'
        )
    if stepless := sum(tally.stepless for tally in tallies):
        yield f"there are no steps in {counted(stepless, 'run')}: no message has the agent's role."
    graded = [tally for tally in tallies if tally.has_outcome]
    low = min((tally.lowest or 0.0 for tally in graded), default=0.0)
    high = max((tally.highest or 0.0 for tally in graded), default=0.0)
    if not has_pass_mark and high > 0 and abs(high - 1) > 1e-6:
        effect = "all from 1 up count as successes" if high > 1 else "none counts as a success"
        yield (
            f"outcomes run from {low:g} to {high:g}, and {effect}. If that is not this scale's "
            "pass mark, set success_at on the source in rl_reward.toml."
        )


def _example(tallies: Iterable[Tally]) -> str:
    return f'"{shorten(min(tally.first_id or "" for tally in tallies), 80)}"'


def _shares(counts: dict[str, int]) -> str:
    if len(counts) == 1:
        return next(iter(counts))
    return _some([f"{name or 'the log'} ({count:,})" for name, count in counts.items()], 8)


def _some(names: list[str], shown: int = _SHOWN_NAMES) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
