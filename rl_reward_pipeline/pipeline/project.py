"""A configuration with its store, scorers and models: what every stage is handed."""

from functools import cached_property
from pathlib import Path
from typing import Self

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.lineage import Lineage, ScorerLineage
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.progress import Progress
from rl_reward_pipeline.scorers.active import ActiveScorers, active_scorers
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.registry import build_scorer, scorer_class
from rl_reward_pipeline.shaping.record import settings_record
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
        self._scorers: dict[str, Scorer] = {}
        self._models: dict[str, ScorerModel] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if "store" in self.__dict__:
            self.store.close()

    @cached_property
    def store(self) -> Store:
        """Created on first use. Commands that only read ask `has_store` first."""
        return Store(self._url)

    @property
    def has_store(self) -> bool:
        return self._url.get_backend_name() != "sqlite" or Path(str(self._url.database)).exists()

    def require_store(self) -> Store:
        if not self.has_store:
            raise UsageError("Nothing is stored yet. Run `rl-reward run` first.")
        return self.store

    @cached_property
    def active(self) -> ActiveScorers:
        return active_scorers(self.config.scorers, self._chosen_scorer)

    def scorer(self, name: str) -> Scorer:
        if name not in self._scorers:
            say = self.progress.say
            services = ScorerServices(notify=say)
            if self.has_store:
                services = ScorerServices(StoreCache(self.store), self.checkpoint_dir, say)
            self._scorers[name] = build_scorer(name, self.config.scorers, services)
        return self._scorers[name]

    def check_scorers(self) -> None:
        """Raise if an enabled scorer lacks its extra, server or key."""
        for name in self.active.names:
            build_scorer(name, self.config.scorers, ScorerServices())

    def settings_key(self, name: str) -> str:
        """Models and scores made under another key are not used."""
        version, shaping = scorer_class(name).version, settings_record(self.config.shaping)
        return digest(version, self.config.scorers.of(name).fingerprint(), shaping)

    def model_history(self, name: str) -> list[models.ModelInfo]:
        """The scorer's stored models under today's settings, the current one first."""
        if not self.has_store:
            return []
        return models.model_history(self.store, name, self.settings_key(name))

    def model(self, name: str) -> ScorerModel:
        """The current model, or the prior until one is trained."""
        history = self.model_history(name)
        if not history:
            return ScorerModel()
        key = f"{name} {history[0].version}"
        if key not in self._models:
            self._models[key] = models.load_model(self.store, history[0])
        return self._models[key]

    def lineage(
        self, active: ActiveScorers | None = None, used: dict[str, ScorerModel] | None = None
    ) -> Lineage:
        """What a score made now would come from; with `used`, one made with those models."""
        active, config = active or self.active, self.config
        scorers = {
            name: ScorerLineage(
                scorer_class(name).version,
                config.scorers.of(name).decisive(),
                self.settings_key(name),
                models.model_version(used[name]) if used else self._model_version(name),
            )
            for name in active.names
        }
        return Lineage(
            active.reward,
            active.novelty,
            scorers,
            settings_record(config.shaping),
            config.advantage.decisive(),
            config.retry.decisive(),
        )

    def _model_version(self, name: str) -> str:
        history = self.model_history(name)
        return history[0].version if history else models.model_version(ScorerModel())
