"""The matrix, the roadmap, the report and each repository's page, by their paths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from jinja2 import Environment

from rl_reward_pipeline.survey import plan
from rl_reward_pipeline.survey.adoption import LARGE_CODE_LINES
from rl_reward_pipeline.survey.dependencies import conflicts
from rl_reward_pipeline.survey.documents import markup
from rl_reward_pipeline.survey.findings import CODE_FEATURES, ROWS, NoteFinding, Surveyed
from rl_reward_pipeline.survey.measurements import Measurements
from rl_reward_pipeline.survey.rulebook import MethodNotes, Note, Rulebook
from rl_reward_pipeline.survey.settings import SurveySettings

MATRIX, ROADMAP, REPORT = "COMPARISON_MATRIX.md", "INTEGRATION_ROADMAP.md", "RESEARCH_REPORT.md"


@dataclass(frozen=True)
class Question:
    """A reading's question, with the surveyed repository that it was checked against, if any."""

    reading: MethodNotes
    note: Note
    repository: Surveyed | None
    finding: NoteFinding | None


@dataclass(frozen=True)
class SurveyDocuments:
    repositories: Sequence[Surveyed]
    rulebook: Rulebook
    settings: SurveySettings

    def matrix(self) -> dict[str, str]:
        """The matrix, and the pages that it links to."""
        pages = {
            markup.page_path(repository.name): self._render("repository", repository=repository)
            for repository in self.repositories
        }
        return {MATRIX: self._render("matrix", clashes=self.clashes())} | pages

    def roadmap(self) -> dict[str, str]:
        options = self.options()
        return {ROADMAP: self._render("roadmap", options=options, clashes=self.clashes())}

    def report(self, measurements: Measurements | None) -> dict[str, str]:
        tried = measurements.by_scorer if measurements else {}
        results = [(name, one) for name, one in tried.items() if one and not one.withheld_kind]
        text = self._render(
            "report",
            options=self.options(measurements),
            measurements=measurements,
            tried=tried,
            measured=sorted(results, key=lambda each: -each[1].auroc.value),
            titles={each.scorer: each.title for each in self.rulebook.techniques.values()},
            questions=self._questions(),
            clashes=self.clashes(),
        )
        return {REPORT: text}

    def options(self, measurements: Measurements | None = None) -> list[plan.Option]:
        targets = self.settings.targets
        return plan.rank_options(self.repositories, self.rulebook, targets, measurements)

    def clashes(self) -> list[tuple[Surveyed, Surveyed, list[str]]]:
        """The pairs that cannot share an environment, and the packages that they differ on."""
        return [
            (one, other, packages)
            for one, other in combinations(self.repositories, 2)
            if one.dependencies and other.dependencies
            if (packages := conflicts.between(one.dependencies, other.dependencies))
        ]

    def _questions(self) -> list[Question]:
        attached = {
            finding.topic: (repository, finding)
            for repository in reversed(self.repositories)
            for finding in (repository.analysis.notes if repository.analysis else ())
        }
        return [
            Question(reading, note, *attached.get(note.topic, (None, None)))
            for reading in self.rulebook.readings.values()
            for note in reading.notes
            if note.question
        ]

    @cached_property
    def _templates(self) -> Environment:
        templates = markup.environment()
        templates.globals |= {
            "repositories": self.repositories,
            "analysed": [repository for repository in self.repositories if repository.analysis],
            "targets": self.settings.targets,
            "yours": self.settings.environment,
            "techniques": self.rulebook.techniques,
            "plan": plan,
            "ROWS": ROWS,
            "CODE_FEATURES": CODE_FEATURES,
            "LARGE_CODE_LINES": LARGE_CODE_LINES,
        }
        return templates

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(f"{template}.md.jinja").render(values)
