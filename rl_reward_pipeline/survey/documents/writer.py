"""The matrix, the roadmap, the report, each repository's pages and the prototype script."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

from jinja2 import Environment

from rl_reward_pipeline.survey import plan
from rl_reward_pipeline.survey.adoption import LARGE_CODE_LINES
from rl_reward_pipeline.survey.dependencies import conflicts
from rl_reward_pipeline.survey.documents import markup
from rl_reward_pipeline.survey.documents.citations import cited_page
from rl_reward_pipeline.survey.findings import CODE_FEATURES, ROWS, NoteFinding, Surveyed
from rl_reward_pipeline.survey.measurements import History
from rl_reward_pipeline.survey.plan import Option, Plan
from rl_reward_pipeline.survey.risks import repository_risks
from rl_reward_pipeline.survey.rulebook import MethodNotes, Note, Rulebook
from rl_reward_pipeline.survey.settings import SurveySettings

MATRIX, ROADMAP, REPORT = "COMPARISON_MATRIX.md", "INTEGRATION_ROADMAP.md", "RESEARCH_REPORT.md"
SCRIPT = "prototype_step_scorer.py"


def prototype_script(config_file: Path) -> str:
    """The path goes in as a Python literal, so that whatever it holds stays data."""
    template = markup.environment().get_template(f"{SCRIPT}.jinja")
    return template.render(config=markup.Markdown(ascii(str(config_file))))


@dataclass(frozen=True)
class Question:
    """A question about a method, with the repository that its answer was checked against."""

    method: MethodNotes
    note: Note
    repository: Surveyed | None
    finding: NoteFinding | None


@dataclass(frozen=True)
class SurveyDocuments:
    """Each method gives its documents by their paths."""

    repositories: Sequence[Surveyed]
    rulebook: Rulebook
    settings: SurveySettings
    history: History = field(default_factory=History)

    @cached_property
    def plan(self) -> Plan:
        targets, measurements = self.settings.targets, self.history.measurements
        return Plan.of(self.repositories, self.rulebook, targets, measurements)

    def report(self) -> dict[str, str]:
        return {REPORT: self._render("report", questions=self._questions())}

    def roadmap(self) -> dict[str, str]:
        return {ROADMAP: self._render("roadmap")}

    def matrix(self) -> dict[str, str]:
        """The matrix, and the page of each repository."""
        pages = {
            markup.page_path(each.name): self._render("repository", repository=each, root="../")
            for each in self.repositories
        }
        return {MATRIX: self._render("matrix")} | pages

    def cited_lines(self) -> dict[str, str]:
        """What the citations of each repository without a web page lead to."""
        pages = {}
        for each in self.repositories:
            found = {
                (excerpt.file, excerpt.line): (excerpt, record.checkout)
                for record in each.records
                for excerpt in record.excerpts
            }
            if excerpts := [found[place] for place in sorted(found)]:
                page = self._render("cited", repository=each, excerpts=excerpts, root="../")
                pages[cited_page(each.name)] = page
        return pages

    def _clashes(self) -> list[tuple[Surveyed, Surveyed, list[str]]]:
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
            Question(method, note, *attached.get(note.topic, (None, None)))
            for method in self.rulebook.readings.values()
            for note in method.notes
            if note.question
        ]

    def _sources_of(self, options: Sequence[Option]) -> list[Surveyed]:
        names = {found.repository.name for each in options for found in each.implementations}
        return [repository for repository in self.repositories if repository.name in names]

    @cached_property
    def _templates(self) -> Environment:
        templates, techniques = markup.environment(), self.rulebook.techniques.values()
        templates.filters["risks"] = repository_risks
        templates.globals |= {
            "repositories": self.repositories,
            "analysed": [repository for repository in self.repositories if repository.analysis],
            "clashes": self._clashes(),
            "sources_of": self._sources_of,
            "targets": self.settings.targets,
            "yours": self.settings.environment,
            "history": self.history,
            "where": "this history" if self.history.synthetic else "your history",
            "titles": {each.scorer: each.title for each in techniques},
            "needing_model": {each.scorer for each in techniques if each.needs_model},
            "plan": self.plan,
            "rules": plan,
            "root": "",
            "SCRIPT": SCRIPT,
            "ROWS": ROWS,
            "CODE_FEATURES": CODE_FEATURES,
            "LARGE_CODE_LINES": LARGE_CODE_LINES,
        }
        return templates

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(f"{template}.md.jinja").render(values)
