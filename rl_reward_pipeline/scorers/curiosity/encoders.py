"""Texts as vectors of length 1: hashed words, or sentence embeddings."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.core.cache import Cache
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.llm.local.extra import require_models_extra
from rl_reward_pipeline.scorers.curiosity.settings import CuriositySettings

Vectors = NDArray[np.float32]
Encoder = Callable[[str, Sequence[str]], Vectors]
"""From a task's id and some of its texts to a row for each text."""

_HASHED_WIDTH = 512
# Digits are left out, or every id and date would look new. Chinese and Japanese have no spaces.
_WORD = re.compile(r'([\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+)(":| \{")?')
# The names of tools and of JSON fields mark a kind of work, while their values differ in any task.
_NAME_WEIGHT = 3.0


def build_encoder(settings: CuriositySettings, cache: Cache) -> Encoder:
    if settings.features == "embeddings":
        return _Embeddings(settings.embedding_model, cache)
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(_HASHED_WIDTH, dtype=np.float32)

    def hashed(task_id: str, texts: Sequence[str]) -> Vectors:
        return unit_rows(hasher.transform(map(_weighted_words, texts)).toarray())

    return hashed


def _weighted_words(text: str) -> dict[str, float]:
    found = _WORD.findall(text.lower())
    names = {word: _NAME_WEIGHT for word, ends_a_name in found if ends_a_name}
    return {word: 1.0 for word, _ in found} | names


def unit_rows(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)


class _Embeddings:
    """The mean of a text encoder's last layer, which is how sentence-transformers models pool."""

    def __init__(self, name: str, cache: Cache) -> None:
        require_models_extra("features = 'embeddings'")
        import torch
        from transformers import AutoModel

        from rl_reward_pipeline.llm.local.loading import pretrained

        self._model, self._tokenizer = pretrained(AutoModel, name, torch.float32, "embedding_model")
        self._name, self._cache = name, cache

    def __call__(self, task_id: str, texts: Sequence[str]) -> Vectors:
        keys = {text: digest("embedding", self._name, task_id, text) for text in texts}
        known = self._cache.get(keys.values())
        new = {key: self._embed(text) for text, key in keys.items() if key not in known}
        if new:
            self._cache.put(task_id, new)
        known |= new
        rows = [np.frombuffer(known[keys[text]], dtype="<f2") for text in texts]
        return unit_rows(np.array(rows, dtype=np.float32))

    def _embed(self, text: str) -> bytes:
        """One text at a time, because padding would make a vector depend on its batch."""
        import torch

        tokens = self._tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
        with torch.inference_mode():
            mean = self._model(**tokens).last_hidden_state[0].mean(dim=0)
        return bytes(mean.numpy().astype("<f2").tobytes())
