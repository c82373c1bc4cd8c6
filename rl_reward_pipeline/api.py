"""The public Python API. Every other module may change, but for the trainers' adapters.

It imports no Dagster, and loads the store, torch and pandas only for the calls that need them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.errors import RewardPipelineError, UsageError
from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.core.trajectory import (
    RetryAdvice,
    ScoredRun,
    StepRow,
    StepScore,
    Trajectory,
)
from rl_reward_pipeline.llm.settings import LanguageModelSettings
from rl_reward_pipeline.model.agent_credit import agent_shares, teamwork
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.exploration import ExplorationEntry, exploration_entry
from rl_reward_pipeline.model.saved import load_engine, save_engine
from rl_reward_pipeline.pipeline.config import Config, load_config
from rl_reward_pipeline.pipeline.given_values import (
    GivenLabels,
    PathName,
    Runs,
    as_labels,
    as_runs,
    nan_as_missing,
    ungrouped_together,
)
from rl_reward_pipeline.pipeline.outputs import check_output
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel
from rl_reward_pipeline.scorers.registry import ScorerCatalog, is_scorer
from rl_reward_pipeline.sources.formats.plugin import LogFormat
from rl_reward_pipeline.sources.scan import Formats

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Diagnosis",
    "ExplorationEntry",
    "LogFormat",
    "RewardModel",
    "RewardPipelineError",
    "Rewards",
    "Scorer",
    "ScorerModel",
    "Settings",
    "StepRow",
    "StepScore",
    "Trajectory",
    "fold_of",
    "read_runs",
    "to_frame",
]

Plugin = type[Scorer] | LogFormat | type[LogFormat]


def read_runs(
    source: Runs, *, config: PathName | None = None, formats: Formats = ()
) -> list[Trajectory]:
    """The runs of files, folders or globs in any known format, or of native records.

    A bad record in a file is logged as a warning and left out; a bad dict raises. A path that lies
    in a source of `config` is read with that source's settings.
    """
    return as_runs(source, Config() if config is None else load_config(Path(config)), formats)


class RewardModel:
    """Gives each step of a run a reward. It reads no `rl_reward.toml` unless `config` names one.

    `runs` is what `read_runs` returns, or anything that it takes. Runs with one `task_id` are
    attempts at one task, and are compared with each other when they are passed together.
    """

    def __init__(
        self,
        config: PathName | None = None,
        scorer: str | type[Scorer] | None = None,
        *,
        plugins: Sequence[Plugin] = (),
    ) -> None:
        """The prior. `plugins` are scorers and log formats that no entry point declares."""
        if scorer is not None and not isinstance(scorer, str):
            if not is_scorer(scorer):
                raise UsageError("`scorer` is a scorer's name, or a class that inherits Scorer.")
            plugins, scorer = [*plugins, scorer], getattr(scorer, "name", None)
        catalog = ScorerCatalog([one for one in plugins if is_scorer(one)])
        self._formats = cast(Formats, [one for one in plugins if not is_scorer(one)])
        self._config = Config() if config is None else load_config(Path(config), scorers=catalog)
        self._engine = RewardEngine(self._config, scorer, catalog)

    def __repr__(self) -> str:
        name = self._engine.active.reward
        return f"<RewardModel {name}: {self._engine.model(name).summary}>"

    def fit(self, runs: Runs, labels: GivenLabels | None = None) -> Self:
        """Learn from these runs, in place of any earlier ones. Returns this model."""
        history = self._read(runs)
        self._engine = self._engine.fit(history, as_labels(labels, history))
        return self

    def score(self, runs: Runs) -> list[list[StepRow]]:
        """The step rows of each run, in the order given."""
        return [list(run.rows) for run in self._engine.score(self._read(runs))]

    def advantages(self, runs: Runs) -> list[list[float]]:
        """One number a step, and 0 where there is no signal. Runs with no task are one group."""
        return self._engine.advantages(self._group(runs))

    def choose(self, attempts: Runs) -> int:
        """The index of the attempt likeliest to have succeeded. It reads no outcome."""
        return self._engine.choose(self._group(attempts))

    def diagnose(self, runs: Runs) -> list[Diagnosis | None]:
        """Why each run failed; None for a run that did not.

        From the signals, unless `config` names a language model under `[diagnosis]`.
        """
        scored = self._engine.for_blame().score(self._read(runs))
        if not self._config.diagnosis.name:
            return [run.diagnosis for run in scored]
        from rl_reward_pipeline.pipeline.diagnoser import Diagnoser
        from rl_reward_pipeline.pipeline.project import Project

        with Project(self._config) as project, Diagnoser(project, scored) as diagnoser:
            diagnoser.ask()
        return [diagnoser.diagnoses.get(run.trajectory.id) for run in scored]

    def save(self, path: PathName) -> None:
        """Write the settings and what was learned, as JSON with no text of the runs."""
        check_output(Path(path), self._config)
        save_engine(self._engine, Path(path))

    @classmethod
    def load(cls, path: PathName, *, plugins: Sequence[Plugin] = ()) -> Self:
        model = cls(plugins=plugins)
        model._engine = load_engine(Path(path), model._engine.catalog)
        return model

    def _group(self, runs: Runs) -> list[Trajectory]:
        return ungrouped_together(self._read(nan_as_missing(runs)))

    def _read(self, runs: Runs) -> list[Trajectory]:
        return as_runs(runs, self._config, self._formats)


def to_frame(rows: Iterable[StepRow | Iterable[StepRow]]) -> "pd.DataFrame":
    """One line a step, from what `score` returns or from one run's rows."""
    import pandas as pd

    steps = [row for one in rows for row in ([one] if isinstance(one, StepRow) else one)]
    if not all(isinstance(row, StepRow) for row in steps):
        raise UsageError("to_frame takes step rows, such as `RewardModel().score(runs)` returns.")
    columns = {field.name: field.type for field in fields(StepRow)}
    frame = pd.DataFrame(
        [[getattr(row, name) for name in columns] for row in steps], None, list(columns)
    )
    # A column of numbers stays one where every step lacks its value.
    return frame.astype({name: float for name, kind in columns.items() if kind == float | None})


class Rewards:
    """Answers about one task: a queue row by its id, read live, or a stored run by its id.

    It stores no score. Every error that a caller can mend is a `RewardPipelineError`.
    """

    def __init__(
        self, config: Path | str | None = None, *, scorer: str | None = None, strict: bool = False
    ) -> None:
        """`config` defaults to `./rl_reward.toml`, and `scorer` to the one that it names.

        While the queue is down the answers come from the store, unless `strict` makes that raise.
        """
        from rl_reward_pipeline.pipeline.lookup import Lookup
        from rl_reward_pipeline.pipeline.project import Project

        self._project = Project(load_config(config), scorer=scorer)
        self._lookup = Lookup(self._project, strict=strict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._project.close()

    @property
    def model(self) -> RewardModel:
        """A copy of the project's model as it is now, which needs the project no more."""
        model, stored = RewardModel(), self._lookup.engine()
        model._config = self._project.config
        model._engine = RewardEngine(model._config, stored.chosen).with_models(stored.models)
        return model

    @property
    def judge_model(self) -> str | None:
        """The language model that the scorer `judge` would ask. None if none is configured."""
        judge = cast(LanguageModelSettings, self._project.prior.settings_of("judge"))
        return judge.local_model or judge.model

    def step_rewards(self, task: int | str) -> list[StepRow]:
        """One row for each step, in the order that they ran."""
        return list(self._run(task).rows)

    def retry_advice(self, task: int | str) -> list[RetryAdvice | None]:
        """`skip`, `verify_first` or `retry` for each step; None where there is no advice."""
        return [row.retry for row in self._run(task).rows]

    def agent_credit(self, task: int | str) -> dict[str, float]:
        """By agent, its part of the outcome of the row's family, or of the logged run.

        The parts sum to that outcome. Empty while there is none.
        """
        runs = map(teamwork, self._lookup.family_of(self._run(task)))
        credited = agent_shares(runs, self._project.config.agent_credit)
        return {share.agent: share.credit for share in credited}

    def exploration(self, task: int | str) -> ExplorationEntry | None:
        """The task's novelty and bonus. None if no step ran, or no history is stored yet."""
        return exploration_entry(self._run(task), self._project.config.exploration)

    def _run(self, task: int | str) -> ScoredRun:
        first, *others = self._lookup.find(str(task))
        if others:
            raise UsageError(
                f"The task {task!r} has {len(others) + 1} attempts. "
                f"Name one of them, such as {first.trajectory.id!r}."
            )
        return first
