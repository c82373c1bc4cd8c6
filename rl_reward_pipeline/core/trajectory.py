"""The vocabulary: runs and their steps going in, scores and step rows coming out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.records import quick_replacer

StepKind = Literal[
    "bash", "sql", "search_replace", "file_write", "code", "prose", "tool_call", "message"
]
StepStatus = Literal["ok", "failed", "not_reached", "unknown"]
OutcomeClass = Literal["success", "failure", "suspect", "excluded", "unfinished", "unknown"]
Landing = Literal["no", "maybe", "yes"]
RetryAdvice = Literal["skip", "verify_first", "retry"]

SUCCEEDED = {"success": True, "failure": False}  # the labels that a model may learn from


@dataclass(frozen=True, slots=True)
class Message:
    """Something that the agent read: a prompt, a user's turn, or an environment's answer."""

    role: str
    content: str
    name: str | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call and its answer. `result` is None if nothing answered."""

    name: str
    arguments: str  # JSON text, unless the log held something else
    result: str | None = None
    failed: bool | None = None  # the log's own flag; None where it has none


@dataclass(frozen=True, slots=True)
class Step:
    """One assistant turn, with all that came back before the next."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    replies: tuple[Message, ...] = ()  # what came back without answering a call
    kind: StepKind = "message"
    target: str | None = None
    agent: str | None = None
    status: StepStatus = "unknown"
    refusal: bool = False
    warnings: tuple[str, ...] = ()  # what a check found wrong, though the step reported success
    landed_earlier: Landing = "no"  # whether it took effect in an earlier attempt at its queue row
    prompt_ids: tuple[int, ...] = ()  # the tokens that were new in this model call's prompt
    generation_ids: tuple[int, ...] | None = None
    generated_tokens: int | None = None

    @property
    def action(self) -> str:
        """What the agent wrote, without its reasoning."""
        parts = [self.text] if self.text else []
        for call in self.calls:
            parts.append(f"{call.name} {call.arguments}")
        return "\n".join(parts)

    @property
    def result(self) -> str | None:
        """What tools answered, or None if none did. Users' turns are in `reply`."""
        if len(self.calls) == 1 and not self.replies:
            return self.calls[0].result
        parts = [call.result for call in self.calls if call.result is not None]
        parts += [message.content for message in self.replies if message.role == "tool"]
        return "\n".join(parts) if parts else None

    @property
    def reply(self) -> str | None:
        """What came back as the user. Some harnesses return command output this way."""
        parts = [message.content for message in self.replies if message.role != "tool"]
        return "\n".join(parts) if parts else None


replace_in_step = quick_replacer(Step)


@dataclass(frozen=True, slots=True)
class QueueAttempt:
    """Which of a queue row's attempts a run is, and how the queue says that it stands."""

    queue: str
    number: int  # from 1
    state: str  # completed, failed, cancelled, running or waiting
    started_at: datetime | None = None
    completed_at: datetime | None = None
    unread: tuple[str, ...] = ()  # the parts of the row that could not be read
    zone_unsure: bool = False  # stored by format 1, which misread some time zones


@dataclass(frozen=True, slots=True)
class Trajectory:
    """One attempt at a task. All its text has been masked."""

    id: str
    task_id: str
    steps: tuple[Step, ...]
    context: tuple[Message, ...] = ()  # everything before the first step
    outcome: float | None = None
    shaped_outcome: float | None = None  # set only where shaping ran; read `final_outcome`
    label: OutcomeClass = "unknown"
    label_reason: str = ""
    error: str | None = None  # how the run ended, in its harness's words
    agent_at_fault: bool = True  # False for a failure that the agent could not have avoided
    names_task: bool = True  # False where the record named none, so that the run is its own task
    parent_family: str | None = None  # set where several tasks belong together
    agent: str | None = None
    finished_at: datetime | None = None  # always with a time zone
    format: str = "native"  # to tell the user; no behaviour may depend on it
    tools: tuple[Any, ...] = ()  # the schemas of the tools on offer, as logged
    findings: tuple[str, ...] = ()  # where an instruction's author and its executor differ
    rollout: dict[str, Any] | None = None  # the Responses API request and reply, if logged whole
    queue_attempt: QueueAttempt | None = None

    @property
    def scripted(self) -> bool:
        """Whether the steps were written in advance, so that each of them has to pass."""
        return self.queue_attempt is not None

    @property
    def family_id(self) -> str:
        return self.parent_family or self.task_id

    @property
    def final_outcome(self) -> float | None:
        return self.outcome if self.shaped_outcome is None else self.shaped_outcome

    @property
    def succeeded(self) -> bool | None:
        """None unless the outcome is one that a model may learn from."""
        return SUCCEEDED.get(self.label)

    @property
    def reached_steps(self) -> list[Step]:
        return [step for step in self.steps if step.status != "not_reached"]

    @property
    def prompt(self) -> str:
        return "\n".join(message.content for message in self.context if message.role == "user")

    def without_outcome(self) -> "Trajectory":
        """The run as a measure of prediction must see it."""
        return replace(
            self, outcome=None, shaped_outcome=None, label="unknown", label_reason="", error=None
        )


Task = tuple[Trajectory, ...]
"""All attempts at one task, ordered by id."""


def group_tasks(runs: Iterable[Trajectory]) -> list[Task]:
    """Tasks and their attempts in order of id, so that the input's order changes no score."""
    attempts: dict[str, list[Trajectory]] = defaultdict(list)
    for run in runs:
        attempts[run.task_id].append(run)
    return [tuple(sorted(attempts[key], key=lambda run: run.id)) for key in sorted(attempts)]


@dataclass(frozen=True, slots=True)
class Rejection:
    """A record that could not be read, kept for review."""

    origin: str  # a file, or a database without its password
    line: int | None  # from 1; for a queue, the row's id; None for the whole origin
    cause: str
    excerpt: str = ""  # masked and shortened

    def __str__(self) -> str:
        place = self.origin if self.line is None else f"{self.origin}:{self.line}"
        return f"{place}: {' '.join(self.cause.splitlines())}"


@dataclass(frozen=True, slots=True)
class StepScore:
    """One scorer's view of one step. No signal is None with a reason, never a number."""

    value: float | None  # on the scorer's own scale
    scaled: float | None  # `value` on 0 to 1, by a fixed rising map
    reason: str
    blame: float | None = None  # a weight of 0 or more; a failed run's are scaled to sum to 1
    blame_reason: str = ""
    try_again: bool = False  # the scorer failed for now, so the next run asks again

    @classmethod
    def unscored(cls, reason: str, *, try_again: bool = False) -> "StepScore":
        return cls(None, None, reason, try_again=try_again)


@dataclass(frozen=True, slots=True)
class StepRow:
    """A step's rewards, as commands print them and the step table holds them."""

    trajectory_id: str
    task_id: str
    step_index: int
    agent: str | None
    kind: StepKind
    target: str | None
    status: StepStatus
    outcome: float | None
    final_outcome: float | None
    reward: float | None
    reason: str
    credit: float | None
    blame: float | None
    advantage: float | None
    novelty: float | None
    retry: RetryAdvice | None
    scores: dict[str, float | None]
    blame_reason: str | None = None  # why the step is suspected
    flags: list[str] = field(default_factory=list)  # how it cheats; see `core.flags`


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """A trajectory with one row for each of its steps."""

    trajectory: Trajectory
    rows: tuple[StepRow, ...]
    advantage_reason: str = ""
    blame_reason: str = ""  # why `breaking_step` is the likeliest cause
    diagnosis: Diagnosis | None = None  # None unless the run failed
    verdicts: dict[int, bool] = field(default_factory=dict)  # the steps that people labelled

    @property
    def mean_reward(self) -> float | None:
        rewards = [row.reward for row in self.rows if row.reward is not None]
        return sum(rewards) / len(rewards) if rewards else None

    @property
    def flags(self) -> list[str]:
        return sorted({flag for row in self.rows for flag in row.flags})

    @property
    def breaking_step(self) -> StepRow | None:
        """The step with the most blame; None unless the run failed."""
        blamed = [row for row in self.rows if row.blame]
        return max(blamed, key=lambda row: row.blame or 0.0, default=None)


@dataclass(frozen=True, slots=True)
class ScoredTask:
    """A task's scored attempts, and by scorer and run the scores that were worked out anew."""

    task_id: str
    runs: list[ScoredRun]
    fresh: dict[str, dict[str, list[StepScore]]]

    @property
    def unfinished_scorers(self) -> list[str]:
        return [
            name
            for name, scores in self.fresh.items()
            if any(score.try_again for steps in scores.values() for score in steps)
        ]
