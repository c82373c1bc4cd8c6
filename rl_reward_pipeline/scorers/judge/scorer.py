"""The `judge` scorer: questions about each task, answered from the cache or by the judge."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.facts.steps import NOT_REACHED
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import StepScore, Task
from rl_reward_pipeline.llm.prompts import NoAnswerError
from rl_reward_pipeline.llm.session import Request, Session
from rl_reward_pipeline.llm.settings import URL_VARIABLE
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices, Scores
from rl_reward_pipeline.scorers.judge import ranking, steps
from rl_reward_pipeline.scorers.judge.questions import Case, Grade, Grades
from rl_reward_pipeline.scorers.judge.settings import MODEL_VARIABLE, JudgeSettings

if TYPE_CHECKING:
    from rl_reward_pipeline.scorers.judge.local import LocalJudge
    from rl_reward_pipeline.scorers.judge.server import ServerJudge

_MODES = {
    "steps": (steps.RUBRIC, steps.step_cases),
    "rank": (ranking.RUBRIC, ranking.ranking_cases),
}
_LEAST_ROOM = 3000  # bytes of log


class JudgeScorer(Scorer):
    name = "judge"
    version = 1
    settings_class = JudgeSettings

    def __init__(self, settings: JudgeSettings, services: ScorerServices) -> None:
        if not (settings.local_model or (settings.base_url and settings.model)):
            raise UsageError(
                "no judge is configured: set base_url and model (or local_model) under "
                f"[scorers.judge], or the variables {URL_VARIABLE} and {MODEL_VARIABLE}"
            )
        settings.check()
        self._settings = settings
        self._session = Session("judge", settings, services.cache, services.notify)
        self._notify = services.notify
        self._reported: set[str] = set()
        rubric, self._cases_of = _MODES[settings.mode]
        self._room = rubric.room(settings.context_tokens - settings.reply_tokens, settings.guidance)
        if self._room < _LEAST_ROOM:
            raise UsageError(
                "[scorers.judge] leaves no room for the log: raise context_tokens, or lower "
                "reply_tokens, or shorten guidance"
            )

    @cached_property
    def _judge(self) -> "LocalJudge | ServerJudge":
        if self._settings.local_model:
            from rl_reward_pipeline.scorers.judge.local import LocalJudge

            return LocalJudge(self._settings.local_model, self._session.budget)
        from rl_reward_pipeline.scorers.judge.server import ServerJudge

        return ServerJudge(self._settings, self._session.budget)

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        cases = [
            (digest("judge", self._judge.identity, case.question), case)
            for task in tasks
            for case in self._cases_of(task, self._settings, self._room)
        ]
        requests = {key: self._request(case) for key, case in cases}
        answers = self._session.answers(self._judge, requests, Grades)
        self._report_failures(answers.values())
        runs = {run.id: run for task in tasks for run in task}
        scores = {key: [StepScore.unscored(NOT_REACHED)] * len(runs[key].steps) for key in runs}
        for key, case in cases:
            answer = answers[key]
            for graded, places in case.steps.items():
                score = (
                    StepScore.unscored(str(answer), try_again=True)
                    if isinstance(answer, NoAnswerError)
                    else self._step_score(answer[graded], case)
                )
                for run_id, index in places:
                    if runs[run_id].steps[index].status != "not_reached":
                        scores[run_id][index] = score
        return scores

    def _request(self, case: Case) -> Request[Grades]:
        tokens = case.question.prompt.estimated_tokens
        return Request(case.task_id, tokens, partial(self._judge.grade, case.question))

    def _report_failures(self, answers: Iterable[object]) -> None:
        failed = Counter(str(each) for each in answers if isinstance(each, NoAnswerError))
        for reason, _ in failed.most_common(1):
            if reason not in self._reported:
                self._reported.add(reason)
                self._notify(f"judge: no answer to {counted(failed.total(), 'question')}; {reason}")

    def _step_score(self, grade: Grade, case: Case) -> StepScore:
        cut = f"{counted(case.left_out, 'character')} left out to fit" if case.left_out else ""
        notes = "; ".join(note for note in (case.basis, cut) if note)
        reason = f"the judge: {grade.explanation or 'no explanation'}"
        reason += f" ({notes})" if notes else ""
        if self._settings.mode == "rank":  # one grade for all steps tells none from another
            return StepScore(grade.score, grade.score, reason)
        return StepScore(grade.score, grade.score, reason, 1 - grade.score, reason)
