"""The `[diagnosis]` section: the language model that explains failures, if there is one."""

from typing import Self

from pydantic import Field

from rl_reward_pipeline.llm.settings import LanguageModelSettings

_OF_THE_JUDGE_ALONE = {"model", "local_model", "guidance", "reply_tokens"}


class DiagnosisSettings(LanguageModelSettings):
    context_tokens: int = Field(default=100_000, ge=1024)
    reply_tokens: int = Field(default=8192, ge=32)  # a reasoning model's thinking counts
    timeout_seconds: float = Field(default=300, gt=0)

    @property
    def name(self) -> str | None:
        return self.local_model or self.model

    def resolved(self, judge: LanguageModelSettings, model: str | None = None) -> Self:
        """With `model`, if given, and with the judge's server unless this section names one."""
        own = self.model_dump(exclude_unset=True)
        if model is not None:
            own |= {"model": model, "local_model": None}
        if not (own.get("base_url") or own.get("local_model") or judge.local_model):
            shared = LanguageModelSettings.model_fields.keys() - _OF_THE_JUDGE_ALONE
            own = judge.model_dump(include=shared, exclude_unset=True) | own
        settings = self.model_copy(update=own)
        if "reply_tokens" in own:
            return settings
        most = min(settings.reply_tokens, settings.context_tokens // 4)  # of a small context
        return settings.model_copy(update={"reply_tokens": most})
