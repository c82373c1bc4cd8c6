import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.models import CHAT_TEMPLATE, needs_models_extra, save_tiny_model

needs_models_extra()

RUN = make_run("r", [shell_step("ls"), shell_step("make")], outcome=1)


def test_a_local_model_grades_every_step_and_no_server_is_asked(server, judge, notices, tmp_path):
    folder = save_tiny_model(tmp_path)
    first, second = judge([RUN], local_model=folder)["r"]
    assert 0 < first.scaled < 1 and first.scaled != second.scaled
    assert judge([RUN], local_model=folder)["r"] == [first, second]
    assert len(notices) == 1 and not server.requests

    save_tiny_model(tmp_path, seed=1)
    assert judge([RUN], local_model=folder)["r"][0].scaled != first.scaled


def test_a_prompt_longer_than_the_models_context_is_not_cut(judge, tmp_path):
    folder = save_tiny_model(tmp_path, max_position_embeddings=256)
    score = judge([RUN], local_model=folder)["r"][0]
    assert score.value is None and "lower context_tokens" in score.reason


def test_a_model_that_cannot_chat_is_refused(judge, tmp_path):
    with pytest.raises(UsageError, match="no chat template"):
        judge([RUN], local_model=save_tiny_model(tmp_path, chat_template=None))


NO_SYSTEM_ROLE = {
    "refused": "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}"
    "{% endif %}" + CHAT_TEMPLATE,
    "dropped": CHAT_TEMPLATE.replace("in messages", "in messages if m.role != 'system'"),
}


@pytest.mark.parametrize("template", NO_SYSTEM_ROLE.values(), ids=NO_SYSTEM_ROLE)
def test_a_template_with_no_system_role_still_gets_the_instructions(judge, tmp_path, template):
    folder = save_tiny_model(tmp_path, chat_template=template)
    plain, guided = (
        judge([RUN], local_model=folder, guidance=text)["r"] for text in ("", "Be so.")
    )
    assert 0 < plain[0].scaled < 1 and plain[0].scaled != guided[0].scaled
