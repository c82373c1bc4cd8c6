"""A judge behind an OpenAI-compatible server."""

import re
from dataclasses import replace

from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.connection import Connection
from rl_reward_pipeline.scorers.judge.questions import Grades, Judge, NoAnswerError, Question
from rl_reward_pipeline.scorers.judge.replies import FixableReplyError, read_grades
from rl_reward_pipeline.scorers.judge.settings import JudgeSettings

_WORD = re.compile(r"\w+|[^\w\s]+")
_LEAST_TOKENS_PER_WORD = 0.6
_SMALLEST_CONTEXT = 256  # a count below this is a placeholder, or leaves out a cached prefix
_USUAL_CONTEXTS = {size - spare for size in (2048, 4096, 8192, 16384, 32768) for spare in (0, 1)}


class ServerJudge(Judge):
    def __init__(self, settings: JudgeSettings, budget: Budget) -> None:
        self._connection = Connection(settings, budget)
        self.identity = (settings.base_url, settings.model)
        self.description = f"{settings.model} at {settings.base_url}"
        self.concurrency = settings.concurrency

    def grade(self, question: Question) -> Grades:
        """Wrong ids or scores earn one more call, which names the problem."""
        try:
            return self._ask(question)
        except FixableReplyError as problem:
            *before, last = question.messages
            reminder = (
                f"{last['content']}\n\nAn earlier reply was refused, because {problem}. "
                f"Give one score from 0 to 1 for each of these ids: {', '.join(question.ids)}."
            )
            return self._ask(replace(question, messages=[*before, {**last, "content": reminder}]))

    def stop(self) -> None:
        self._connection.give_up("the run was interrupted")

    def _ask(self, question: Question) -> Grades:
        completion = self._connection.complete(question)
        if _was_truncated(question, completion.prompt_tokens):
            raise NoAnswerError(
                f"the server read only {completion.prompt_tokens:,} tokens of a prompt of about "
                f"{question.estimated_tokens:,}: set context_tokens to the server's context"
            )
        return read_grades(completion.finished_text(), question.ids)


def _was_truncated(question: Question, tokens_read: int) -> bool:
    """Ollama drops what does not fit without saying so; only its count of tokens tells."""
    if tokens_read in _USUAL_CONTEXTS and question.estimated_tokens > tokens_read:
        return True
    words = sum(len(_WORD.findall(message["content"])) for message in question.messages)
    return _SMALLEST_CONTEXT <= tokens_read < _LEAST_TOKENS_PER_WORD * words
