"""The `judge` scorer: questions about each task, answered from the cache or by the judge."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property

import msgspec

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import StepScore, Task
from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.local.extra import require_models_extra
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices, Scores
from rl_reward_pipeline.scorers.judge import ranking, steps
from rl_reward_pipeline.scorers.judge.cases import Case
from rl_reward_pipeline.scorers.judge.questions import Grade, Grades, Judge, NoAnswerError
from rl_reward_pipeline.scorers.judge.settings import (
    MODEL_VARIABLE,
    URL_VARIABLE,
    JudgeSettings,
    url_problem,
)
from rl_reward_pipeline.scorers.moves import NOT_REACHED

_MODES = {
    "steps": (steps.RUBRIC, steps.step_cases),
    "rank": (ranking.RUBRIC, ranking.ranking_cases),
}
_LEAST_ROOM = 3000  # bytes of log

Answers = dict[str, Grades | NoAnswerError]
"""By cache key."""


class JudgeScorer(Scorer):
    name = "judge"
    version = 1

    def __init__(self, settings: JudgeSettings, services: ScorerServices) -> None:
        _require_a_judge(settings)
        self._settings = settings
        self._services = services
        self._budget = Budget(settings.max_calls, settings.max_tokens)
        self._reported: set[str] = set()
        rubric, self._cases_of = _MODES[settings.mode]
        self._room = rubric.room(settings.context_tokens - settings.reply_tokens, settings.guidance)
        if self._room < _LEAST_ROOM:
            raise UsageError(
                "[scorers.judge] leaves no room for the log: raise context_tokens, or lower "
                "reply_tokens, or shorten guidance"
            )

    @cached_property
    def _judge(self) -> Judge:
        if self._settings.local_model:
            from rl_reward_pipeline.scorers.judge.local import LocalJudge

            return LocalJudge(self._settings.local_model, self._budget)
        from rl_reward_pipeline.scorers.judge.server import ServerJudge

        return ServerJudge(self._settings, self._budget)

    def score(self, tasks: Sequence[Task], model: ScorerModel) -> Scores:
        cases = [
            (digest("judge", self._judge.identity, case.question), case)
            for task in tasks
            for case in self._cases_of(task, self._settings, self._room)
        ]
        answers = self._answers(dict(cases))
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

    def _answers(self, cases: Mapping[str, Case]) -> Answers:
        cached = self._services.cache.get(cases.keys())
        answers: Answers = {key: msgspec.json.decode(cached[key], type=Grades) for key in cached}
        if unknown := {key: case for key, case in cases.items() if key not in cached}:
            self._announce(list(unknown.values()), len(cached))
            answers |= self._fetch(unknown)
            self._report_failures(answers)
        return answers

    def _fetch(self, cases: Mapping[str, Case]) -> Answers:
        """Each answer is cached as it arrives, so an interrupted run keeps what it paid for."""
        answers: Answers = {}
        with ThreadPoolExecutor(self._judge.concurrency) as pool:
            keys = {pool.submit(self._judge.grade, cases[key].question): key for key in cases}
            try:
                for future in as_completed(keys):
                    key = keys[future]
                    try:
                        answers[key] = future.result()
                    except NoAnswerError as failure:
                        answers[key] = failure
                    else:
                        entry = {key: msgspec.json.encode(answers[key])}
                        self._services.cache.put(cases[key].task_id, entry)
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self._judge.stop()
                raise
        return answers

    def _announce(self, cases: Sequence[Case], cached: int) -> None:
        tokens = sum(case.question.estimated_tokens for case in cases)
        self._services.notify(
            f"judge: {counted(len(cases), 'call')} and about {tokens:,} prompt tokens to "
            f"{self._judge.description} ({cached:,} cached); this run's budget has "
            f"{counted(self._budget.calls_left, 'call')} and "
            f"{counted(max(0, self._budget.tokens_left), 'token')} left"
        )

    def _report_failures(self, answers: Answers) -> None:
        failed = Counter(str(each) for each in answers.values() if isinstance(each, NoAnswerError))
        for reason, _ in failed.most_common(1):
            if reason not in self._reported:
                self._reported.add(reason)
                unanswered = counted(failed.total(), "question")
                self._services.notify(f"judge: no answer to {unanswered}; {reason}")

    def _step_score(self, grade: Grade, case: Case) -> StepScore:
        cut = f"{counted(case.left_out, 'character')} left out to fit" if case.left_out else ""
        notes = "; ".join(note for note in (case.basis, cut) if note)
        reason = f"the judge: {grade.explanation or 'no explanation'}"
        reason += f" ({notes})" if notes else ""
        if self._settings.mode == "rank":  # one grade for all steps tells none from another
            return StepScore(grade.score, grade.score, reason)
        return StepScore(grade.score, grade.score, reason, 1 - grade.score, reason)


def _require_a_judge(settings: JudgeSettings) -> None:
    if settings.local_model:
        require_models_extra("a local judge")
    elif not (settings.base_url and settings.model):
        raise UsageError(
            "no judge is configured: set base_url and model (or local_model) under "
            f"[scorers.judge], or the variables {URL_VARIABLE} and {MODEL_VARIABLE}"
        )
    elif problem := url_problem(settings.base_url):
        raise UsageError(f"{URL_VARIABLE} {problem}")
    elif not (key := settings.api_key() or "").isascii() or not key.isprintable():
        raise UsageError("the judge's key holds a character that no key has: copy it again")
