import pytest


@pytest.fixture(autouse=True)
def no_reports_home(monkeypatch):
    """The trainers and what they import would otherwise call their makers' servers."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_MODE", "disabled")
