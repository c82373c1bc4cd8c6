"""A judge behind an OpenAI-compatible server."""

from dataclasses import replace

from rl_reward_pipeline.llm.server import ServerModel
from rl_reward_pipeline.scorers.judge.questions import Grades, Question
from rl_reward_pipeline.scorers.judge.replies import FixableReplyError, read_grades


class ServerJudge(ServerModel):
    def grade(self, question: Question) -> Grades:
        """Wrong ids or scores earn one more call, which names the problem."""
        try:
            return read_grades(self.reply(question.prompt), question.ids)
        except FixableReplyError as problem:
            *before, last = question.messages
            reminder = (
                f"{last['content']}\n\nAn earlier reply was refused, because {problem}. "
                f"Give one score from 0 to 1 for each of these ids: {', '.join(question.ids)}."
            )
            again = replace(question, messages=[*before, {**last, "content": reminder}])
            return read_grades(self.reply(again.prompt), question.ids)
