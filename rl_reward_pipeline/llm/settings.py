"""The keys of any section that names a language model. There is no default server."""

import os
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.extra import require_models_extra
from rl_reward_pipeline.llm.local.model_source import ModelSource

URL_VARIABLE = "OPENAI_BASE_URL"
KEY_VARIABLE = "OPENAI_API_KEY"


class LanguageModelSettings(Settings):
    operational = frozenset(
        {"api_key_env", "concurrency", "timeout_seconds", "retries", "max_calls", "max_tokens"}
    )

    base_url: str | None = Field(default_factory=lambda: os.environ.get(URL_VARIABLE) or None)
    model: str | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    local_model: ModelSource | None = None  # runs in this process, in place of a server
    guidance: str = Field(default="", max_length=4000)  # added to the instructions
    context_tokens: int = Field(default=8192, ge=1024)  # for prompt and reply together
    reply_tokens: int = Field(default=1024, ge=32)
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout_seconds: float = Field(default=120, gt=0)
    retries: int = Field(default=3, ge=0, le=10)
    max_calls: int = Field(default=2000, ge=0)  # with `max_tokens`, the budget of one run
    max_tokens: int = Field(default=5_000_000, ge=0)

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        if url is not None and (problem := _url_problem(url)):
            raise ValueError(problem)
        return url

    def check(self) -> None:
        """Raise, before any work is done, if the model that is named cannot be asked."""
        if self.local_model:
            require_models_extra("local_model")
        elif problem := _url_problem(self.base_url or ""):
            raise UsageError(f"{URL_VARIABLE} {problem}")
        elif not (key := self.api_key() or "").isascii() or not key.isprintable():
            raise UsageError("the server's key holds a character that no key has: copy it again")

    def api_key(self) -> str | None:
        """The named variable's value. The usual key goes only to the usual variable's server."""
        if self.api_key_env is None:
            paired = self.base_url == os.environ.get(URL_VARIABLE)
            return os.environ.get(KEY_VARIABLE, "").strip() or None if paired else None
        if key := os.environ.get(self.api_key_env, "").strip():
            return key
        raise UsageError(
            "the server has no key: set the environment variable that api_key_env names "
            f"({self.api_key_env[:24]})"
        )


def _url_problem(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable():
        return "must be an address such as http://127.0.0.1:8000/v1"
    if parts.username or parts.password or parts.query:
        return "must hold no password or query: name the key's variable in api_key_env"
    return None
