"""A language model's diagnoses of failed runs: those in the store, or some that were given."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import ScoredRun, Task, group_tasks
from rl_reward_pipeline.diagnosis.asking.explainer import Explainer, Plan, run_of
from rl_reward_pipeline.diagnosis.asking.failures import by_priority, failures_of
from rl_reward_pipeline.diagnosis.settings import DiagnosisSettings
from rl_reward_pipeline.llm.batch_files import BatchReply, read_replies
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.replies import quoted
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.reply_cache import ReplyCache
from rl_reward_pipeline.scorers.judge.scorer import JudgeScorer
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings
from rl_reward_pipeline.store import model_diagnoses
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.scored_runs import load_scored_tasks

_SHOWN_PROBLEMS = 10


class Diagnoser:
    """Starts from the diagnoses that there are, and puts each sound answer in one's place."""

    def __init__(
        self, project: Project, given: Sequence[ScoredRun] | None = None, model: str | None = None
    ) -> None:
        """Without `given`, the stored runs. `model` stands for the one that is configured."""
        self._project = project
        self.settings = _settings(project, model)
        self._cache = ReplyCache(project, for_stored_runs=given is None)
        self._explainer = Explainer(self.settings, self._cache, project.progress.say)
        self._stored: Mapping[str, model_diagnoses.RunState] = {}
        self._given: Mapping[str, Task] | None = None
        if given is None:
            self._stored = model_diagnoses.failed_run_states(project.require_store())
            found: Iterable[Diagnosis] = load_diagnoses(project.store)
        else:
            self._given = {t[0].task_id: t for t in group_tasks(run.trajectory for run in given)}
            found = (run.diagnosis for run in given if run.diagnosis)
        self.diagnoses = {diagnosis.trajectory_id: diagnosis for diagnosis in found}
        self.problems: list[tuple[str, str]] = []  # a run or a line, and why it gave no answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cache.close()

    @property
    def has_waiting(self) -> bool:
        """Whether a failed run still lacks this model's answer."""
        return bool(self.diagnoses.keys() - self._answered())

    def ask(self) -> None:
        """One request for each run that has no answer. With no model, nothing is done."""
        if not self.settings.name:
            return
        for failures in failures_of(self._waiting(), self._tasks):
            try:
                answers = self._explainer.ask(failures, self._cache.require_writable)
            except KeyboardInterrupt:
                self._keep(self._explainer.known(failures))
                raise
            self._keep(answers)
        self._warn()

    def plan(self, *, batch: bool = False) -> Plan:
        plan = self._explainer.plan(failures_of(self._waiting(), self._tasks), batch=batch)
        return replace(plan, answered=plan.answered + len(self._answered()))

    def write_batch(self, path: Path) -> tuple[list[Path], Plan]:
        files, plan = self._explainer.write_batch(failures_of(self._waiting(), self._tasks), path)
        return files, replace(plan, answered=plan.answered + len(self._answered()))

    def read_batch(self, paths: Sequence[Path]) -> None:
        """Replies may come in any order. A run that has none keeps an earlier answer."""
        replies: dict[str, list[BatchReply]] = defaultdict(list)
        for reply in (reply for path in paths for reply in read_replies(path)):
            if (run_id := run_of(reply)) is None:
                self.problems.append((reply.place, str(reply.text)))
            elif run_id in self.diagnoses:
                replies[run_id].append(reply)
            else:
                self.problems.append(
                    (reply.place, f"no failed run has the id: {quoted(run_id, 80)}")
                )
        self._cache.require_writable()
        without_reply = 0
        for failures in failures_of(by_priority(list(self.diagnoses.values())), self._tasks):
            answers = self._explainer.take_batch(failures, replies)
            without_reply += len(failures) - len(answers)
            self._keep(answers)
        if without_reply:
            self._project.progress.say(f"No reply about {counted(without_reply, 'failed run')}.")
        self._warn()

    def _answered(self) -> set[str]:
        return {key for key, state in self._stored.items() if state.asker == self._explainer.asker}

    def _waiting(self) -> list[Diagnosis]:
        answered, ordered = self._answered(), by_priority(list(self.diagnoses.values()))
        return [diagnosis for diagnosis in ordered if diagnosis.trajectory_id not in answered]

    def _tasks(self, task_ids: Collection[str]) -> Iterable[Task]:
        if self._given is not None:
            return (self._given[task_id] for task_id in task_ids)
        scored = load_scored_tasks(self._project.store, task_ids)
        return (tuple(run.trajectory for run in task) for task in scored)

    def _keep(self, answers: Mapping[str, Diagnosis | NoAnswerError]) -> None:
        sound = []
        for run_id, answer in answers.items():
            if isinstance(answer, NoAnswerError):
                self.problems.append((run_id, str(answer)))
                answer = replace(self.diagnoses[run_id], note=f"kept, as {answer}")
            else:
                sound.append(answer)
            self.diagnoses[run_id] = answer
        if sound and self._given is None and not self._project.store.read_only:
            asker = self._explainer.asker
            model_diagnoses.save_model_diagnoses(self._project.store, sound, self._stored, asker)

    def _warn(self) -> None:
        """One line for each kind of problem, which is what a reason says before its colon."""
        kinds = defaultdict(list)
        for place, reason in self.problems:
            kinds[reason.split(": ")[0]].append((place, reason))
        progress, ranked = self._project.progress, sorted(kinds.values(), key=len, reverse=True)
        if self.problems:
            progress.warn(f"{counted(len(self.problems), 'answer')} missing or not used:")
        for (place, reason), *others in ranked[:_SHOWN_PROBLEMS]:
            more = f" and {len(others):,} more" if others else ""
            progress.warn(f"{quoted(place, 200)}{more}: {reason}")


def diagnose_stored(project: Project) -> int:
    """Ask the configured model, if there is one. Returns on how many runs it gave no answer."""
    if not _settings(project).name:
        return 0
    with Diagnoser(project) as diagnoser:
        diagnoser.ask()
        return len(diagnoser.problems)


def _settings(project: Project, model: str | None = None) -> DiagnosisSettings:
    judge = cast(JudgeSettings, project.config.scorers.of(JudgeScorer))
    return project.config.diagnosis.resolved(judge, model)
