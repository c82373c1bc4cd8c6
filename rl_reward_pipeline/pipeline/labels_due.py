"""When the stored model learns from labels again."""

from dataclasses import dataclass

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.diagnosis.weights import shipped_weights
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.documents import load_document, save_document

_DOCUMENT = "labels_taught"


@dataclass(frozen=True, slots=True)
class _Taught:
    people: str  # a hash of their labels
    by_models: int  # how many runs had a model's cause
    shipped: str  # a hash of what the lessons correct

    @classmethod
    def of(cls, labels: Labels) -> "_Taught":
        causes = {run_id: sorted(steps) for run_id, steps in labels.causes.items()}
        shipped = digest(shipped_weights().version, HindsightScorer.version)
        return cls(digest(sorted(labels.good.items()), causes), len(labels.model_causes), shipped)


def why_labels_are_due(store: Store, labels: Labels) -> str | None:
    """A model adds labels with every run, and a refit rescores all, so those wait to double."""
    before = load_document(store, _DOCUMENT, _Taught) or _Taught.of(Labels.of([]))
    now = _Taught.of(labels)
    if now.people != before.people:
        return "the labels have changed"
    if now.by_models and now.by_models >= 2 * before.by_models:
        return "a language model's labels have doubled"
    if labels.run_ids and now.shipped != before.shipped:
        return "the shipped weights have changed"
    return None


def note_taught(store: Store, labels: Labels) -> None:
    save_document(store, _DOCUMENT, _Taught.of(labels))
