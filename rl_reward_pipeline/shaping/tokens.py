"""A run's token ids and lengths, as far as its log has them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from rl_reward_pipeline.core.trajectory import Step

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Span:
    """One model call: its new prompt tokens, then its sampled tokens."""

    carried: int
    generated: int
    estimated: bool = False  # `generated` comes from the length of the text


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: Sequence[int]
    spans: Sequence[Span]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "Tokens":
        """With no ids unless every step has them, since a gap would shift all later spans."""
        ids: list[int] = []
        if all(step.generation_ids is not None for step in steps):
            for step in steps:
                ids += [*step.prompt_ids, *(step.generation_ids or ())]
        return cls(ids, [_span(step) for step in steps])

    @property
    def complete(self) -> bool:
        """Whether there are ids, and the spans cover exactly those."""
        return 0 < len(self.ids) == sum(span.carried + span.generated for span in self.spans)

    def calls(self) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
        """Each call's new prompt ids and sampled ids."""
        start = 0
        for span in self.spans:
            middle = start + span.carried
            yield self.ids[start:middle], self.ids[middle : middle + span.generated]
            start = middle + span.generated


def has_unwanted_tokens(generations: Iterable[Sequence[int]], unwanted: Collection[int]) -> bool:
    banned = set(unwanted)
    return any(not banned.isdisjoint(generation) for generation in generations)


def _span(step: Step) -> Span:
    carried = len(step.prompt_ids)
    if (sampled := step.generation_ids) is not None:
        return Span(carried, len(sampled))
    if (count := step.generated_tokens) is not None:
        return Span(carried, count)
    characters = len(step.reasoning) + len(step.action)
    return Span(carried, ceil(characters / CHARACTERS_PER_TOKEN), estimated=True)
