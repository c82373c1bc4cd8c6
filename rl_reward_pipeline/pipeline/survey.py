"""The survey's stages. A repository that fails is recorded, and keeps its last good findings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.survey_history import update_history
from rl_reward_pipeline.reports.documents import write_document_pages
from rl_reward_pipeline.survey.analysis import analyse, analysis_key
from rl_reward_pipeline.survey.clone import check_out
from rl_reward_pipeline.survey.dependencies.check import check_dependencies, dependencies_key
from rl_reward_pipeline.survey.dependencies.package_index import PackageIndex
from rl_reward_pipeline.survey.documents.citations import cited_page
from rl_reward_pipeline.survey.documents.markup import page_path
from rl_reward_pipeline.survey.documents.writer import SCRIPT, SurveyDocuments, prototype_script
from rl_reward_pipeline.survey.findings import Analysis, Checkout, Dependencies, Surveyed
from rl_reward_pipeline.survey.measurements import History, Trial
from rl_reward_pipeline.survey.rulebook import Rulebook, load_rulebook
from rl_reward_pipeline.survey.settings import Repository
from rl_reward_pipeline.survey.snapshot import read_snapshot
from rl_reward_pipeline.survey.state import Failure, RepositoryState, surveyed_before

_SHOWN_PROBLEMS = 5


class Survey:
    """The configured repositories, or else `repositories` with their state in `folder`."""

    def __init__(
        self,
        config: Config,
        progress: Progress | None = None,
        repositories: Sequence[Repository] | None = None,
        folder: Path | None = None,
    ) -> None:
        self.settings, self.progress = config.survey, progress or Progress()
        self.config_file = config.file
        self.folder = folder or config.state_dir / "survey"
        self.states = {
            repository.name: RepositoryState(self.folder, repository)
            for repository in repositories or config.repositories
        }

    @cached_property
    def rulebook(self) -> Rulebook:
        return load_rulebook(self.settings.rules)

    @cached_property
    def _index(self) -> PackageIndex:
        return PackageIndex(self.settings, self.folder / ".index")

    @contextmanager
    def _stage(self, name: str) -> Iterator[RepositoryState]:
        state = self.states[name]
        state.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(state.folder / "lock"):
            try:
                yield state
            except (SourceError, PermissionError) as error:
                failure = Failure(str(error).rstrip("."))
                state.save(failure)
                kept = "; its last analysis is kept, marked stale" * bool(state.load(Analysis))
                self.progress.warn(f"could not survey {name}: {failure.cause}{kept}.")

    def clone(self, name: str) -> Checkout | None:
        """None if the repository cannot be read now, here and in the next two stages."""
        with self._stage(name) as state:
            checkout = check_out(state.repository, self.settings, state.folder / "clone.git")
            state.save(checkout)
            state.clear_failure()
            return checkout
        return None

    def analyse(self, name: str) -> Analysis | None:
        with self._stage(name) as state:
            if checkout := state.current_checkout():
                if not (analysis := self._current_analysis(state, checkout)):
                    self.progress.say(f"Analysing {name}.")
                    state.save(analysis := analyse(checkout, self.settings, self.rulebook))
                    self._warn_of(name, analysis.problems)
                return analysis
        return None

    def check_dependencies(self, name: str) -> Dependencies | None:
        with self._stage(name) as state:
            if checkout := state.current_checkout():
                if known := self._current_dependencies(state, checkout):
                    return known
                layout = self.rulebook.layout
                checked = check_dependencies(checkout, self.settings, layout, self._index)
                if checked != state.load(Dependencies):
                    state.save(checked)
                    self._warn_of(name, checked.problems)
                return checked
        return None

    def has_news(self) -> bool:
        """Fetches the repositories, up to the first that needs analysing or checking again."""
        return any(
            not (self._current_analysis(state, now) and self._current_dependencies(state, now))
            for name, state in self.states.items()
            if (now := self.clone(name))
        )

    def _current_analysis(self, state: RepositoryState, checkout: Checkout) -> Analysis | None:
        known, key = state.load(Analysis), analysis_key(checkout, self.settings, self.rulebook)
        return known if known and known.key == key else None

    def _current_dependencies(
        self, state: RepositoryState, checkout: Checkout
    ) -> Dependencies | None:
        known = state.load(Dependencies)
        if known and known.key == dependencies_key(checkout, self.settings, self.rulebook.layout):
            return None if known.not_checked and self._index.url else known
        return None

    def _warn_of(self, name: str, problems: Sequence[str]) -> None:
        for problem in problems[:_SHOWN_PROBLEMS]:
            self.progress.warn(f"{name}: {problem}")
        if more := len(problems[_SHOWN_PROBLEMS:]):
            self.progress.warn(f"{name}: {counted(more, 'more file')} not read.")

    def refresh(self) -> list[Surveyed]:
        for name in self.states:
            if self.clone(name) and self.analyse(name):
                self.check_dependencies(name)
        return self.findings()

    def findings(self) -> list[Surveyed]:
        return [state.surveyed() for state in self.states.values()]

    def documents(self, history: History | None = None) -> SurveyDocuments:
        return SurveyDocuments(self.findings(), self.rulebook, self.settings, history or History())

    def check_citations(self) -> tuple[int, list[str]]:
        """How many citations were looked up afresh in their checkouts, and the dead ones."""
        checked, dead = 0, []
        for repository in self.findings():
            for found in repository.records:
                try:
                    snapshot = read_snapshot(found.checkout, self.settings)
                except SourceError as error:
                    dead += [] if repository.error else [f"{repository.name}: {error}"]
                    continue
                if repository.error and not found.checkout.commit:
                    continue  # a folder keeps no earlier version to look in
                checked += len(citations := found.citations())
                dead += [
                    f"{repository.name}: {each.file}:{each.line} has no {each.symbol}"
                    for each in citations
                    if not snapshot.resolves(each)
                ]
        return checked, dead


def write_documents(folder: Path, documents: Mapping[str, str]) -> None:
    for name, text in documents.items():
        write_text(folder / name, text)


def write_report(
    survey: Survey, folder: Path, project: Project | None = None, *, beside_score_report: bool
) -> SurveyDocuments:
    """Writes the script, the report and, so that all agree, the documents that it links to.

    With a `project`, they say what was measured on its history.
    """
    write_text(folder / SCRIPT, prototype_script(survey.config_file))
    untried = History(trial=Trial("these repositories were surveyed apart from any project"))
    rendered = survey.documents(update_history(project, folder / SCRIPT) if project else untried)
    cited = rendered.cited_lines()
    documents = rendered.report() | rendered.roadmap() | rendered.matrix() | cited
    for name in surveyed_before(survey.folder):
        for page in {page_path(name), cited_page(name)} - documents.keys():
            (folder / page).unlink(missing_ok=True)
            (folder / page).with_suffix(".html").unlink(missing_ok=True)
    write_documents(folder, documents)
    write_document_pages(folder, documents, beside_score_report=beside_score_report, unlisted=cited)
    return rendered


def unreached(config: Config) -> list[str]:
    """The names of the repositories that could not be refreshed."""
    return [each.name for each in Survey(config).findings() if each.error]
