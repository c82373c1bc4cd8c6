"""The keys of any section that names a language model. There is no default server."""

import os
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.llm.local.extra import require_models_extra
from rl_reward_pipeline.llm.local.model_source import ModelSource

URL_VARIABLE = "OPENAI_BASE_URL"
KEY_VARIABLE = "OPENAI_API_KEY"

_OPENAI_HOST = "api.openai.com"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}

_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
_Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class LanguageModelSettings(Settings):
    operational = frozenset(
        {"api_key_env", "concurrency", "timeout_seconds", "retries", "max_calls", "max_tokens"}
        | {"headers_env", "prompt_price", "reply_price"}
    )

    base_url: str | None = Field(default_factory=lambda: os.environ.get(URL_VARIABLE) or None)
    model: str | None = None
    api_key_env: _Variable | None = None
    headers_env: dict[_Header, _Variable] = Field(default_factory=dict)
    local_model: ModelSource | None = None  # runs in this process, in place of a server
    guidance: str = Field(default="", max_length=4000)  # added to the instructions
    context_tokens: int = Field(default=8192, ge=1024)  # for prompt and reply together
    reply_tokens: int = Field(default=1024, ge=32)
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout_seconds: float = Field(default=120, gt=0)
    retries: int = Field(default=3, ge=0, le=10)
    max_calls: int = Field(default=2000, ge=0)  # with `max_tokens`, the budget of one run
    max_tokens: int = Field(default=5_000_000, ge=0)
    prompt_price: float | None = Field(default=None, ge=0)  # of a million tokens
    reply_price: float | None = Field(default=None, ge=0)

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
        elif not all(text.isascii() and text.isprintable() for text in self.headers().values()):
            raise UsageError("the server's key holds a character that no key has: copy it again")

    def cost(self, prompt_tokens: int, reply_tokens: int) -> float | None:
        """In the currency of the prices; None where none is set."""
        if self.prompt_price is None and self.reply_price is None:
            return None
        millions = prompt_tokens * (self.prompt_price or 0) + reply_tokens * (self.reply_price or 0)
        return round(millions / 1e6, 6)

    def headers(self) -> dict[str, str]:
        """Only what was configured for this server. The usual key goes with the usual address."""
        headers = {}
        if urlsplit(self.base_url or "").hostname == _OPENAI_HOST:
            headers = {name: _value(variable) for name, variable in _OPENAI_HEADERS.items()}
        if self.api_key_env:
            headers["Authorization"] = f"Bearer {_required(self.api_key_env, 'api_key_env')}"
        elif self.base_url == os.environ.get(URL_VARIABLE) and _value(KEY_VARIABLE):
            headers["Authorization"] = f"Bearer {_value(KEY_VARIABLE)}"
        for name, variable in self.headers_env.items():
            headers[name] = _required(variable, "headers_env")
        return {name.lower(): value for name, value in headers.items() if value}


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _required(variable: str, key: str) -> str:
    if not _value(variable):
        raise UsageError(f"set the environment variable that {key} names ({variable[:24]})")
    return _value(variable)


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
