"""Attaching a reader's notes to the symbols that they rest on. They never feed the matrix."""

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.findings import Expectation, NoteFinding
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Expected, MethodNotes, Note, Rulebook, pattern
from rl_reward_pipeline.survey.symbols import Unit


def readings_of(index: CodeIndex, rulebook: Rulebook) -> list[MethodNotes]:
    return [
        reading
        for reading in rulebook.readings.values()
        if 2 * sum(locate(index, anchor) is not None for anchor in reading.recognised_by)
        >= len(reading.recognised_by)
    ]


def locate(index: CodeIndex, anchor: str) -> Unit | None:
    """The unit of `FILE::SYMBOL`. Any file that ends so will do, and no symbol means all of it."""
    file, _, name = anchor.partition("::")
    units = (unit for unit in index.units if unit.name == name)
    return next((unit for unit in units if f"/{unit.file}".endswith(f"/{file}")), None)


def fingerprint(index: CodeIndex, unit: Unit) -> str:
    """Unchanged by moving the code, indenting it, blank lines and whole-line comments."""
    lines = index.snapshot.lines(unit.file)
    code = map(str.strip, lines[unit.line - 1 : unit.end_line] if unit.name else lines)
    return digest([line for line in code if line and not line.startswith("#")])[:12]


def attach(note: Note, reading: MethodNotes, index: CodeIndex) -> NoteFinding:
    evidence, changed = [], []
    for anchor, recorded in note.rests_on.items():
        unit = locate(index, anchor)
        if unit is None:
            changed.append(f"{anchor} is gone")
            continue
        if (current := fingerprint(index, unit)) != recorded:
            changed.append(f"{anchor} has changed (now {current})")
        evidence.append(index.cite(unit, "") or index.snapshot.find(unit.file, r"^import (\w+)"))
    return NoteFinding(
        note.topic,
        " ".join(note.text.split()),
        reading.commit,
        reading.labelled_by,
        note.question,
        tuple(filter(None, evidence)),
        tuple(changed),
    )


def look_for(expected: Expected, index: CodeIndex) -> Expectation:
    found = (index.cite(unit, "", place) for unit, place in index.search(pattern(expected.match)))
    return Expectation(expected.name, expected.otherwise, next(filter(None, found), None))
