"""The one way from runs to step rows. Commands, assets and the Python API all go through it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.facts.steps import remembering_facts
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.lineage import Lineage, ScorerLineage
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.sampling import TaskHeader, batches, training_sample
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import ScoredRun, ScoredTask, Task, Trajectory, group_tasks
from rl_reward_pipeline.diagnosis.cheating import conduct
from rl_reward_pipeline.diagnosis.weights import BlameWeights, shipped_weights
from rl_reward_pipeline.model.advantage import RunAdvantage, advantages
from rl_reward_pipeline.model.choice import Chooser, choose
from rl_reward_pipeline.model.lessons.lesson import Lesson, decode_lessons
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.model.parts import PARTS
from rl_reward_pipeline.model.settings import ModelSettings
from rl_reward_pipeline.model.step_rows import assemble, with_constants
from rl_reward_pipeline.scorers.active import ActiveScorers, active_scorers
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices, Scores
from rl_reward_pipeline.scorers.registry import FALLBACK_NOVELTY, SCORER_NAMES, ScorerCatalog
from rl_reward_pipeline.shaping.record import settings_record
from rl_reward_pipeline.shaping.shape import shape, with_shaping


class RewardEngine:
    """Settings, scorers and what those have learned. It takes runs as they were read, unshaped.

    An engine never changes: `fit`, `adding` and `with_models` give another, which shares its
    scorers, so that a judge's budget and a loaded language model span them all.
    """

    def __init__(
        self,
        settings: ModelSettings,
        chosen: str | None = None,
        catalog: ScorerCatalog | None = None,
        services: ScorerServices | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.settings, self.chosen, self.catalog = settings, chosen, catalog or ScorerCatalog()
        self.active = active_scorers(settings.scorers, self.catalog, chosen)
        self.models: Mapping[str, ScorerModel] = {}
        self._progress = progress or Progress()
        self._services = services or ScorerServices(notify=self._progress.say)
        self._scorers: dict[str, Scorer] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds its own scorers, since connections cannot be sent to it."""
        learned = {"active": self.active, "models": dict(self.models)}
        return RewardEngine, (self.settings, self.chosen, self.catalog), learned

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def adding(self, names: Iterable[str]) -> Self:
        """With further scorers in `scores`."""
        other = copy(self)
        other.active = self.active.adding(map(self.catalog.checked, names))
        return other

    def with_models(self, models: Mapping[str, ScorerModel]) -> Self:
        other = copy(self)
        other.models = {**self.models, **models}
        return other

    @property
    def learners(self) -> list[str]:
        """All that has a model: the active scorers, then the other learned parts."""
        return [*self.active.names, *PARTS]

    @property
    def row_learners(self) -> list[str]:
        """Those that step rows depend on."""
        return [name for name in self.learners if name not in PARTS or PARTS[name].moves_rows]

    def scorer(self, name: str) -> Scorer:
        """Raises if the scorer lacks its extra, server or key."""
        if name not in self._scorers:
            self._scorers[name] = self.catalog[name](self.settings_of(name), self._services)
        return self._scorers[name]

    def settings_of(self, name: str) -> Settings:
        return self.settings.scorers.of(self.catalog[name])

    def model(self, name: str) -> ScorerModel:
        """What the scorer or part has learned, or its prior."""
        return self.models.get(name) or ScorerModel()

    @property
    def blame_weights(self) -> BlameWeights:
        return shipped_weights()

    def lesson(self, task: Task) -> Lesson:
        """What the labels of other tasks have taught."""
        return decode_lessons(self.model(LabelLearner.name).data).of(task[0].family_id)

    def shaped(self, tasks: Iterable[Task]) -> list[Task]:
        """Shaping is cheap, so it is redone on use: no task carries other settings' result."""
        shaping = self.settings.shaping
        if not shaping.enabled:
            return list(tasks)
        return [tuple(with_shaping(run, shape(run, shaping)) for run in task) for task in tasks]

    @remembering_facts()
    def fit(
        self,
        runs: Iterable[Trajectory],
        labels: Labels | None = None,
        names: Sequence[str] | None = None,
    ) -> Self:
        """Train `names`, or all learners, on a sample that depends on the runs alone.

        Labels teach from all the tasks that have any.
        """
        tasks = group_tasks(runs)
        steps = self.settings.scorers.training_steps
        drawn = set(training_sample(map(TaskHeader.of, tasks), steps))
        history = self.shaped(task for task in tasks if task[0].task_id in drawn)
        labelled = labels.run_ids if labels else set()
        taught = self.shaped(task for task in tasks if any(run.id in labelled for run in task))
        names = self.learners if names is None else names
        for name in names:
            if name not in PARTS:
                self.scorer(name)  # one that cannot work says so before any time is spent
        return self.with_models(
            {
                name: self.train(name, taught if name == LabelLearner.name else history, labels)
                for name in self._progress.track(names, "Training", len(names))
            }
        )

    def train(self, name: str, shaped: Sequence[Task], labels: Labels | None = None) -> ScorerModel:
        """One scorer or part, on all of these tasks."""
        if name in PARTS:
            return PARTS[name].train(shaped, labels)
        return self.scorer(name).train(shaped)

    def score(self, runs: Sequence[Trajectory]) -> list[ScoredRun]:
        """In the order given. No two runs may have one id."""
        tasks = {task[0].task_id: task for task in group_tasks(runs)}
        work = list(batches(map(TaskHeader.of, tasks.values())))
        scored = {
            run.trajectory.id: run
            for task_ids in self._progress.track(work, "Scoring", len(work))
            for task in self.score_tasks([tasks[task_id] for task_id in task_ids])
            for run in task.runs
        }
        return [scored[run.id] for run in runs]

    @remembering_facts()
    def score_tasks(
        self, tasks: Sequence[Task], known: Mapping[str, Scores] | None = None
    ) -> list[ScoredTask]:
        """A scorer is not asked about the tasks that it has in `known`."""
        tasks, known = self.shaped(tasks), known or {}
        fresh = {
            name: self._ask(name, [task for task in tasks if task[0].id not in known.get(name, {})])
            for name in self.active.names
        }
        scores = {name: known.get(name, {}) | own for name, own in fresh.items()}
        return [
            ScoredTask(
                task[0].task_id,
                assemble(
                    task, scores, self.active, self.settings, self.blame_weights, self.lesson(task)
                ),
                {
                    name: {run.id: own[run.id] for run in task}
                    for name, own in fresh.items()
                    if task[0].id in own
                },
            )
            for task in tasks
        ]

    def for_blame(self) -> Self:
        """With only the scorer that may place the blame, so that no judge is paid in vain."""
        other = copy(self)
        other.active = ActiveScorers((self.active.reward,), self.active.reward, FALLBACK_NOVELTY)
        return other

    def advantages(self, runs: Sequence[Trajectory]) -> list[list[float]]:
        """The step rows' `advantage`, with 0 where there is no signal."""
        settings = self.settings
        if settings.advantage.reads_rewards:
            return [[row.advantage or 0.0 for row in run.rows] for run in self.score(runs)]
        # No scorer is asked: a trainer calls this on every batch.
        found: dict[str, RunAdvantage] = {}
        for task in self.shaped(group_tasks(runs)):
            found |= advantages(task, {}, settings.advantage)
        return [
            [value or 0.0 for value in with_constants(run, found[run.id], settings.shaping)]
            for run in runs
        ]

    def choose(self, attempts: Sequence[Trajectory]) -> int:
        return choose(attempts, self.model(Chooser.name))

    def settings_key(self, name: str) -> str:
        """Models and scores made under another key are not used."""
        shaping = settings_record(self.settings.shaping)
        if name in PARTS:
            return digest(PARTS[name].version, shaping)
        return digest(self.catalog[name].version, self.settings_of(name).fingerprint(), shaping)

    def lineage(self, versions: Mapping[str, str] | None = None) -> Lineage:
        """What a score comes from. `versions` stands for models that need not be loaded."""
        scorers = {
            name: ScorerLineage(
                self.catalog[name].version,
                self.settings_of(name).decisive(),
                self.settings_key(name),
                (versions or {}).get(name) or self.model(name).version,
            )
            for name in self.active.names
        }
        taught = (versions or {}).get(LabelLearner.name) or self.model(LabelLearner.name).version
        return Lineage(
            self.active.reward,
            self.active.novelty,
            scorers,
            settings_record(self.settings.shaping),
            self.settings.advantage.decisive(),
            self.settings.retry.decisive(),
            diagnosis=digest(self.blame_weights.version, conduct.VERSION),
            labels="" if taught == ScorerModel().version else taught,
        )

    def _ask(self, name: str, tasks: Sequence[Task]) -> Scores:
        scorer = self.scorer(name)
        scores = scorer.score(tasks, self.model(name)) if tasks else {}
        if name not in SCORER_NAMES:
            _check_scores(name, tasks, scores)
        return scores


def _check_scores(name: str, tasks: Sequence[Task], scores: Scores) -> None:
    """Another package's scorer must not put a wrong row in the store."""
    for run in (run for task in tasks for run in task):
        own = scores.get(run.id)
        if own is None or len(own) != len(run.steps):
            raise DataError(f"The scorer {name} did not give one score a step for {run.id!r}.")
        if any(score.scaled is not None and not 0 <= score.scaled <= 1 for score in own):
            raise DataError(f"The scorer {name} gave {run.id!r} a scaled score outside 0 to 1.")
