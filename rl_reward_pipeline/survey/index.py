"""The symbols, imports and calls of a whole checkout, ready to be searched."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.survey.findings import COUNTED_ROLES, Evidence
from rl_reward_pipeline.survey.parse import parse_file
from rl_reward_pipeline.survey.roles import roles_by_path, without_unused
from rl_reward_pipeline.survey.rulebook import Layout, Pattern
from rl_reward_pipeline.survey.snapshot import Snapshot
from rl_reward_pipeline.survey.symbols import Kind, Place, Unit, read_module


class CodeIndex:
    """Holds the code that counts: no tests, docs, benchmark harnesses or unused vendored files."""

    def __init__(self, snapshot: Snapshot, layout: Layout) -> None:
        self.snapshot = snapshot
        self.roles = roles_by_path(snapshot, layout)
        self.problems: list[str] = []
        self.modules: dict[str, Unit] = {}
        self.imports: dict[str, dict[str, Place]] = {}
        for path, text in snapshot.texts.items():
            if path.endswith((".py", ".ipynb")) and self.roles[path] in COUNTED_ROLES:
                self._read(path, text)
        self.roles = without_unused(self.roles, self.imports, snapshot, layout)
        for path in [path for path in self.modules if self.roles[path] == "stock"]:
            del self.modules[path], self.imports[path]
        self.units = [unit for module in self.modules.values() for unit in module.with_members()]
        self._units_with: dict[Kind, dict[str, list[Unit]]] = defaultdict(lambda: defaultdict(list))
        for unit in self.units:
            for kind, facts in () if unit.is_stub else unit.facts.items():
                for text in facts:
                    self._units_with[kind][text].append(unit)

    def _read(self, path: str, text: str) -> None:
        try:
            self.modules[path], self.imports[path] = read_module(path, parse_file(path, text))
        except DataError as error:
            self.problems.append(f"{path}: {error}")
        except (RecursionError, ValueError):
            self.problems.append(f"{path}: holds an expression too large to read")

    def search(self, pattern: Pattern) -> Iterator[tuple[Unit, Place]]:
        for kind in pattern.kinds:
            units_with = self._units_with[kind]
            for text in filter(pattern.regex.search, units_with):
                for unit in units_with[text]:
                    yield unit, unit.facts[kind][text]

    def cite(self, unit: Unit, says: str, place: Place | None = None) -> Evidence | None:
        """The place if its symbol is spelled out there, else the unit's own definition."""
        for line, symbol in (*([place] if place else []), Place(unit.line, unit.symbol)):
            evidence = Evidence(unit.file, line, symbol, says, unit.name, self.roles[unit.file])
            if symbol and self.snapshot.resolves(evidence):
                return evidence
        return None

    def imported(self, packages: tuple[str, ...], near: Sequence[str] = ()) -> list[Evidence]:
        """Where each package is imported, nearest first: in the files `near`, then beside them."""

        def distance(path: str) -> tuple[bool, bool, int]:
            if path in near:
                return False, False, 0
            folders = set(PurePosixPath(path).parents)
            shared = (len(folders.intersection(PurePosixPath(each).parents)) for each in near)
            is_aside = self.roles[path] in ("example", "retired")
            return True, is_aside, -max(shared, default=0)

        by_role = sorted(self.imports, key=lambda path: COUNTED_ROLES.index(self.roles[path]))
        found: dict[str, Evidence] = {}
        for path in sorted(by_role, key=distance):
            places = {
                at.symbol: at for name, at in reversed(self.imports[path].items()) if name[0] != "."
            }
            for package in (each for each in packages if each in places and each not in found):
                if evidence := self.cite(self.modules[path], f"imports {package}", places[package]):
                    found[package] = evidence
        return list(found.values())
