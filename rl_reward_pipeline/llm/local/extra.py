"""The check for the optional packages, which imports none of them."""

from importlib.util import find_spec

from rl_reward_pipeline.core.errors import UsageError


def require_models_extra(needed_by: str) -> None:
    if not all(find_spec(package) for package in ("transformers", "peft")):
        raise UsageError(
            f"{needed_by} needs transformers and peft: pip install 'rl-reward-pipeline[models]'"
        )
