import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.pipeline.config import load_config


def load(folder, text):
    (folder / "rl_reward.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(folder / "rl_reward.toml")


def test_paths_start_beside_the_file(tmp_path):
    config = load(tmp_path, '[[sources]]\npath = "logs"')
    assert config.log_sources[0].path == tmp_path / "logs"
    assert config.state_dir == tmp_path / ".rl_reward"


def test_without_the_key_the_five_repositories_are_surveyed(tmp_path):
    assert len(load(tmp_path, "").repositories) == 5
    assert not load(tmp_path, "repositories = []").repositories


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    config = load(tmp_path, '\ufeff[scorers]\r\n\r\ndefault = "Process"\r\n')
    assert config.scorers.default == "process"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sorces = []", "unknown key sorces"),
        ('[[sources]]\npath = "a"\nsucess_at = 1', r"unknown key sources\[1\]\.sucess_at"),
        ("[[sources]]\nsuccess_at = 1", r"missing key sources\[1\]\.path"),
        ('[[sources]]\npath = "a"\nsuccess_at = nan', "success_at: .*finite"),
        ('[sources]\npath = "a"', "sources: .*a list"),
        ('[scorers]\ndefault = "best"', r"scorers\.default: .*'hindsight'"),
        ('[automation]\ntimezone = "Mars"', "not a time zone"),
        ('[cluster]\nbroker = "redis://127.0.0.1"', "needs a PostgreSQL URL"),
        ("sources = [", "cannot be read as TOML"),
        ("# é".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(tmp_path, text, message):
    with pytest.raises(UsageError, match=message) as caught:
        load(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_a_message_never_echoes_a_password(tmp_path):
    with pytest.raises(UsageError) as caught:
        load(tmp_path, '[[sources]]\nurl = "postgresql://me:hunter2@db/x"\ntabel = "q"')
    assert "hunter2" not in str(caught.value)
