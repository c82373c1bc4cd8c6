"""A judge in this process. It writes nothing: we read how likely it finds each possible score."""

import torch

from rl_reward_pipeline.llm.budget import Budget
from rl_reward_pipeline.llm.local.batches import Window
from rl_reward_pipeline.llm.local.chat import chat_tokens, require_room
from rl_reward_pipeline.llm.local.reader import Reader
from rl_reward_pipeline.llm.prompts import LanguageModel, NoAnswerError
from rl_reward_pipeline.scorers.judge.questions import Grade, Grades, Question

_SCORES = [tenths / 10 for tenths in range(11)]
_SPARE_ROWS = 4096  # beyond the prompt, which all of a question's windows share


class LocalJudge(LanguageModel):
    def __init__(self, source: str, budget: Budget) -> None:
        self._reader = Reader(source)
        self._budget = budget
        self.identity = (self._reader.fingerprint, self._reader.tokenizer.chat_template)
        self.description = f"{source} in this process"

    @torch.no_grad()
    def grade(self, question: Question) -> Grades:
        """Each id is graded as if it opened the reply, so no grade leans on another."""
        prompt = chat_tokens(self._reader.tokenizer, question.messages)
        replies = {key: self._possible_replies(prompt, key) for key in question.ids}
        windows = [window for own in replies.values() for window in own]
        longest = max(len(window.tokens) for window in windows)
        require_room(longest, self._reader.context_limit)
        self._budget.reserve(longest)
        log_probs: dict[Window, torch.Tensor] = {}
        for batch in self._reader.batches(windows, longest + _SPARE_ROWS):
            log_probs |= self._reader.log_probs(batch)
        return {
            key: _mean_grade(torch.stack([log_probs[window].sum() for window in own]))
            for key, own in replies.items()
        }

    def _possible_replies(self, prompt: list[int], key: str) -> list[Window]:
        opening = f'{{"scores": [{{"id": "{key}", "score":'
        start, *replies = self._reader.encode([opening, *(f"{opening} {s:.1f}" for s in _SCORES)])
        first = len(prompt) + len(start)
        return [
            Window((*prompt, *reply), tuple(range(first, len(prompt) + len(reply))))
            for reply in replies
        ]


def _mean_grade(log_probs: torch.Tensor) -> Grade:
    chances = log_probs.double().softmax(0).cpu()
    if not chances.isfinite().all():
        raise NoAnswerError("the language model gave no finite log-probability")
    mean = float(chances @ chances.new_tensor(_SCORES))
    likeliest = int(chances.argmax())
    return Grade(
        min(1.0, round(mean, 4)),
        f"the mean of the scores that the model might write; the likeliest is "
        f"{_SCORES[likeliest]:.1f}, at {float(chances[likeliest]):.0%}",
    )
