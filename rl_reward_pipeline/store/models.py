"""Each scorer's trained models."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.documents import count_change
from rl_reward_pipeline.store.schema import models

_KEPT = 3  # the current model, the previous one to measure drift against, and one to spare


class DamagedModelError(StoreError):
    """A stored model no longer matches its checksum."""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    scorer: str
    number: int
    version: str
    summary: str
    figures: dict[str, float]
    history_runs: int
    trained_at: float


def model_history(store: Store, scorer: str, settings_key: str) -> list[ModelInfo]:
    """The models trained under these settings, the current one first."""
    query = (
        sa.select(*models.c[tuple(ModelInfo.__slots__)])
        .where(models.c.scorer == scorer, models.c.settings_key == settings_key)
        .order_by(models.c.number.desc())
    )
    with store.read() as connection:
        return [ModelInfo(*row) for row in connection.execute(query)]


def load_model(store: Store, info: ModelInfo) -> ScorerModel:
    with store.read() as connection:
        data = connection.scalar(sa.select(models.c.data).where(_is(info)))
    model = ScorerModel(bytes(data or b""), info.summary, info.figures)
    if model.version != info.version:
        raise DamagedModelError(
            f"The stored model of {info.scorer} is damaged. Runs and scores are intact; "
            "train a new one with `rl-reward run --retrain`."
        )
    return model


def save_model(store: Store, scorer: str, settings_key: str, model: ScorerModel, runs: int) -> None:
    own = models.c.scorer == scorer
    with store.write() as connection:
        number = (connection.scalar(sa.select(sa.func.max(models.c.number)).where(own)) or 0) + 1
        connection.execute(
            models.insert().values(
                scorer=scorer,
                number=number,
                settings_key=settings_key,
                version=model.version,
                summary=model.summary,
                figures=model.figures,
                history_runs=runs,
                trained_at=time.time(),
                data=model.data,
            )
        )
        connection.execute(models.delete().where(own, models.c.number <= number - _KEPT))
        count_change(connection)


def keep_model(store: Store, info: ModelInfo, runs: int, summary: str) -> None:
    """Note that training saw `runs` runs and left this model in place."""
    with store.write() as connection:
        connection.execute(
            models.update().where(_is(info)).values(history_runs=runs, summary=summary)
        )


def drop_model(store: Store, info: ModelInfo) -> None:
    with store.write() as connection:
        connection.execute(models.delete().where(_is(info)))


def _is(info: ModelInfo) -> sa.ColumnElement[bool]:
    return sa.and_(models.c.scorer == info.scorer, models.c.number == info.number)
