"""A configuration with its store and its engine: what every stage is handed."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.lineage import Lineage
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.workers import Workers
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.store import models
from rl_reward_pipeline.store.cache import StoreCache
from rl_reward_pipeline.store.database import Store, store_url


class Project:
    """One object serves one run of the pipeline, so a judge's budget spans that run."""

    def __init__(
        self, config: Config, progress: Progress | None = None, scorer: str | None = None
    ) -> None:
        self.config = config
        self.progress = progress or Progress()
        self.checkpoint_dir = config.state_dir / "checkpoints"
        self._chosen_scorer = scorer
        self._url = store_url(config.store.url, config.root, config.state_dir)
        self._loaded: dict[str, tuple[str, ScorerModel]] = {}  # by scorer, with its version

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if "workers" in self.__dict__:
            self.workers.close()
        if "store" in self.__dict__:
            self.store.close()

    @cached_property
    def store(self) -> Store:
        """Created on first use. Commands that only read ask `has_store` first."""
        return Store(self._url, self.progress)

    @cached_property
    def workers(self) -> Workers:
        """A cluster's workers share their machine's cores among themselves."""
        return Workers(
            self.config.automation.processes or (1 if self.config.cluster.broker else None)
        )

    @property
    def has_store(self) -> bool:
        return self._url.get_backend_name() != "sqlite" or Path(str(self._url.database)).exists()

    def require_store(self) -> Store:
        if not self.has_store:
            raise UsageError("Nothing is stored yet. Run `rl-reward run` first.")
        return self.store

    @cached_property
    def prior(self) -> RewardEngine:
        """The engine before any training. Its scorers keep costly answers in the store."""
        services = None
        if self.has_store:
            checkpoints = None if self.store.read_only else self.checkpoint_dir
            services = ScorerServices(StoreCache(self.store), checkpoints, self.progress.say)
        return RewardEngine(self.config, self._chosen_scorer, None, services, self.progress)

    def engine(self, extra_scorers: Iterable[str] = ()) -> RewardEngine:
        """The engine with the current stored models. A scorer that has none is its prior."""
        engine, stored = self.prior.adding(extra_scorers), {}
        for name, info in self.current_models(engine.learners).items():
            if name not in self._loaded or self._loaded[name][0] != info.version:
                self._loaded[name] = info.version, models.load_model(self.store, info)
            stored[name] = self._loaded[name][1]
        return engine.with_models(stored)

    def model_history(self, name: str) -> list[models.ModelInfo]:
        """The scorer's stored models under today's settings, the current one first."""
        if not self.has_store:
            return []
        return models.model_history(self.store, name, self.prior.settings_key(name))

    def current_models(self, names: Iterable[str] = ()) -> dict[str, models.ModelInfo]:
        """For those of `names` that have been trained; by default, of all that step rows need."""
        names = names or self.prior.row_learners
        return {name: info for name in names for info in self.model_history(name)[:1]}

    def untrained(self) -> list[str]:
        return [name for name in self.prior.row_learners if not self.model_history(name)]

    def lineage(self) -> Lineage:
        """What a score made now would come from. No model is loaded."""
        return self.prior.lineage(
            {name: one.version for name, one in self.current_models().items()}
        )
