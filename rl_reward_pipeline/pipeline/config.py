"""`rl_reward.toml` as a whole, and the one place that reads it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, ValidationError, model_validator

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.settings import describe_problems
from rl_reward_pipeline.diagnosis.settings import DiagnosisSettings
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.model.settings import (
    AgentCreditSettings,
    ExplorationSettings,
    ModelSettings,
)
from rl_reward_pipeline.pipeline.settings import AutomationSettings, ClusterSettings
from rl_reward_pipeline.reports.settings import ReportSettings
from rl_reward_pipeline.scorers.registry import ScorerCatalog
from rl_reward_pipeline.sources.queue.settings import QueueSource
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline.store.settings import StoreSettings
from rl_reward_pipeline.survey.settings import DEFAULT_REPOSITORIES, Repositories, SurveySettings
from rl_reward_pipeline.training.settings import ExportSettings, WriteBackSettings

CONFIG_NAME = "rl_reward.toml"
CONFIG_VARIABLE = "RL_REWARD_CONFIG"  # how Dagster's own processes find the file


def _kind_of_source(entry: object) -> str:
    is_queue = isinstance(entry, QueueSource) or (isinstance(entry, dict) and "url" in entry)
    return "<queue>" if is_queue else "<logs>"


Source = Annotated[
    Annotated[LogSource, Tag("<logs>")] | Annotated[QueueSource, Tag("<queue>")],
    Discriminator(_kind_of_source),
]


class Config(ModelSettings):
    sources: tuple[Source, ...] = ()
    repositories: Repositories = Field(DEFAULT_REPOSITORIES, validate_default=True)
    exploration: ExplorationSettings = Field(default_factory=ExplorationSettings)
    agent_credit: AgentCreditSettings = Field(default_factory=AgentCreditSettings)
    diagnosis: DiagnosisSettings = Field(default_factory=DiagnosisSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    exports: ExportSettings = Field(default_factory=ExportSettings)
    write_back: WriteBackSettings = Field(default_factory=WriteBackSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    survey: SurveySettings = Field(default_factory=SurveySettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
    automation: AutomationSettings = Field(default_factory=AutomationSettings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)

    _file: Path = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        self._file = (context or {}).get("file", Path.cwd() / CONFIG_NAME)

    @model_validator(mode="after")
    def _cluster_has_a_shared_store(self) -> Self:
        if self.cluster.broker and not (self.store.url or "").startswith("postgresql"):
            raise ValueError("cluster.broker needs a PostgreSQL URL in store.url")
        return self

    @property
    def file(self) -> Path:
        return self._file

    @property
    def root(self) -> Path:
        return self._file.parent

    @property
    def state_dir(self) -> Path:
        return self.root / ".rl_reward"

    @property
    def reports_dir(self) -> Path:
        return self.root / "reports"

    @property
    def log_sources(self) -> list[LogSource]:
        return [source for source in self.sources if isinstance(source, LogSource)]

    @property
    def queue_sources(self) -> list[QueueSource]:
        return [source for source in self.sources if isinstance(source, QueueSource)]


def load_config(
    file: Path | str | None = None, *, required: bool = True, scorers: ScorerCatalog | None = None
) -> Config:
    """Read `file`, else `./rl_reward.toml`. Only the latter may be absent, if not `required`."""
    path = Path(file or CONFIG_NAME).expanduser().absolute()
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if required or file is not None:
            raise UsageError(
                f"{path} does not exist. Make one with `rl-reward init`, or pass --config."
            ) from None
        values = {}
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read as TOML: {error}") from None
    try:
        return Config.model_validate(
            values, context={"file": path, "root": path.parent, "scorers": scorers}
        )
    except ValidationError as error:
        raise UsageError(f"{path}: {describe_problems(error)}") from None
