"""The survey's vocabulary: what was fetched, what was found, and where."""

from dataclasses import dataclass
from typing import Literal, get_args

from rl_reward_pipeline.survey.dependencies.versions import shortest_form
from rl_reward_pipeline.survey.settings import Feature

CODE_FEATURES: tuple[Feature, ...] = get_args(Feature)
READINESS = "Production readiness"
EFFORT = "Integration effort"
ROWS = (*CODE_FEATURES, READINESS, EFFORT)

# `vendored` is another project's code that this one uses or has rewritten; `stock` is the rest.
Role = Literal["own", "vendored", "example", "retired", "stock", "harness", "test", "docs"]
COUNTED_ROLES: tuple[Role, ...] = ("own", "vendored", "example", "retired")


@dataclass(frozen=True)
class Checkout:
    """A repository at one version. A plain folder has no commit."""

    location: str
    commit: str | None
    version: str
    web_url: str | None = None
    is_hosted: bool = False  # the commit is known to be at `web_url`, so citations can lead there


@dataclass(frozen=True)
class Evidence:
    """`symbol` is written on `line` of `file`, within the function or class `scope`."""

    file: str
    line: int
    symbol: str
    says: str = ""
    scope: str = ""
    role: Role = "own"


@dataclass(frozen=True)
class Excerpt:
    """The numbered lines around a cited one."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Cell:
    """One cell of the matrix. The reason for a `no` says what was looked for."""

    verdict: str
    reason: str
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class AdaptableCode:
    """A function or class that could be adapted. A higher `score` is a better fit."""

    evidence: Evidence
    lines: int
    score: float


@dataclass(frozen=True)
class NoteFinding:
    """A reader's conclusion. It is stale if `changed` names any symbol that it rests on."""

    topic: str
    text: str
    commit: str
    labelled_by: str
    is_question: bool
    evidence: tuple[Evidence, ...]
    changed: tuple[str, ...]


@dataclass(frozen=True)
class Expectation:
    """Something that the repository is said to hold, and where it does, if anywhere."""

    name: str
    otherwise: str
    evidence: Evidence | None


@dataclass(frozen=True)
class Folder:
    path: str
    role: Role
    files: int
    lines: int


@dataclass(frozen=True)
class Architecture:
    folders: tuple[Folder, ...]
    frameworks: tuple[Evidence, ...]
    entry_points: tuple[Evidence, ...]
    algorithms: tuple[Evidence, ...]


@dataclass(frozen=True)
class Analysis:
    """All that the code of one checkout shows. `key` changes when anything it came from does."""

    key: str
    checkout: Checkout
    features: dict[str, Cell]
    architecture: Architecture
    techniques: dict[str, tuple[AdaptableCode, ...]]
    candidates: dict[str, tuple[AdaptableCode, ...]]
    notes: tuple[NoteFinding, ...]
    expectations: tuple[Expectation, ...]
    licence: str | None
    problems: tuple[str, ...]
    missing_signs: tuple[str, ...] = ()  # of production readiness
    excerpts: tuple[Excerpt, ...] = ()  # none of a hosted checkout

    def citations(self) -> list[Evidence]:
        shape = self.architecture
        code = [*self.techniques.values(), *self.candidates.values()]
        return [
            *(evidence for cell in self.features.values() for evidence in cell.evidence),
            *(*shape.frameworks, *shape.entry_points, *shape.algorithms),
            *(item.evidence for items in code for item in items),
            *(evidence for note in self.notes for evidence in note.evidence),
            *(item.evidence for item in self.expectations if item.evidence),
        ]


PinSource = Literal["manifest", "requirements", "script", "index", "lock", "image", "docs"]


@dataclass(frozen=True)
class Pin:
    """A requirement. One from the index cites the pin `via` which it came."""

    package: str
    specifier: str
    source: PinSource
    evidence: Evidence
    via: str = ""


@dataclass(frozen=True)
class Conflict:
    """`is_likely`: the version is only suggested, as by a README, and others may work."""

    subject: str
    text: str
    evidence: Evidence | None  # None from format 1, whose text names the place
    is_likely: bool = False

    def __str__(self) -> str:
        place = f" ({self.evidence.file}:{self.evidence.line})" if self.evidence else ""
        return f"{self.subject}: {self.text}{place}"


@dataclass(frozen=True)
class Dependencies:
    """What a checkout needs, and where that clashes with the user's environment."""

    key: str
    checkout: Checkout
    pins: dict[str, tuple[Pin, ...]]
    gpu: str
    gpu_evidence: tuple[Evidence, ...]
    conflicts: tuple[Conflict, ...]
    not_checked: tuple[str, ...]
    problems: tuple[str, ...]
    excerpts: tuple[Excerpt, ...] = ()

    def specifier(self, package: str) -> str | None:
        """All that is asked of a package, in short: None if nothing is, `any` if no version."""
        if package not in self.pins:
            return None
        return shortest_form(pin.specifier for pin in self.pins[package]) or "any"

    def citations(self) -> list[Evidence]:
        """Those that the documents show."""
        pins = (pin for package in ("python", "torch") for pin in self.pins.get(package, ()))
        return [
            *(each.evidence for each in pins),
            *(each.evidence for each in self.conflicts if each.evidence),
            *self.gpu_evidence,
        ]


@dataclass(frozen=True)
class Surveyed:
    """A repository as the reports see it. With an `error`, any findings are from an earlier run."""

    name: str
    address: str
    analysis: Analysis | None
    dependencies: Dependencies | None
    error: str | None

    @property
    def records(self) -> list[Analysis | Dependencies]:
        return [each for each in (self.analysis, self.dependencies) if each]

    def record_with(self, evidence: Evidence) -> Analysis | Dependencies:
        """The two are of different commits if a refresh failed between them."""
        return next(each for each in self.records if evidence in each.citations())

    @property
    def stale(self) -> bool:
        return self.analysis is not None and self.error is not None
