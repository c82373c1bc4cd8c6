"""Labels on steps, once they have been matched to known runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

StepLabels = Mapping[tuple[str, int], bool]
"""By trajectory id and step index: whether the step was good."""


@dataclass(frozen=True, slots=True)
class Labels:
    good: StepLabels
    neutral: int
    unknown_steps: list[str]  # a sentence for each such row
    unreadable: list[str]
    causes: Mapping[str, frozenset[int]] = field(default_factory=dict)  # by run; any is right
