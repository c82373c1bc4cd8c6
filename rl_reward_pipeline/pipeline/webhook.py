"""Posting a failure to a webhook, in a form that chat services take as it is."""

from rl_reward_pipeline.core.errors import SourceError

_TIMEOUT_SECONDS = 10


def post_failure(url: str, job: str, run_id: str, cause: str) -> None:
    import httpx

    message = {
        "text": f"rl-reward: {job} failed: {cause} (run {run_id}).",
        "job": job,
        "run_id": run_id,
        "cause": cause,
    }
    # The URL is often the secret, so no error may quote it.
    try:
        response = httpx.post(url, json=message, timeout=_TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SourceError(f"The webhook cannot be reached: {type(error).__name__}.") from None
    if not response.is_success:
        raise SourceError(f"The webhook answered with status {response.status_code}.")
