import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.masking import MASK, mask, mask_identifier, mask_json

SECRET = "hunter2Xq"
PLACES = [
    "psql postgresql://app:{}@db:5432/shop",
    "redis://:{}@cache",
    "https://me@example.org:{}@host/path",
    "PGPASSWORD={} psql -h db",
    "export OPENAI_KEY='{}'",
    'DB_PASS="two words {}"',
    '{{"password": "{}", "user": "ann"}}',
    'the body was {{\\"client_secret\\": \\"{}\\"}}',
    "{{'apiKey': '{}'}}",
    "password: {}",
    "aws_secret_access_key = {}",
    "os.environ['HF_TOKEN'] = '{}'",
    "Server=db;Uid=sa;Pwd={};Database=shop",
    "GET /items?access_token={}&page=2",
    "curl -H 'Authorization: Bearer {}' localhost",
    "Authorization: Basic {}",
    "X-Api-Key: {}",
    "curl -s -u ann:{} localhost",
    "mysql -u root -p{} shop",
    "login --password {} --verbose",
    "ALTER USER ann WITH PASSWORD '{}';",
    "İİİ API_KEY_2={}",
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq{}",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_hidden_wherever_it_is_written(place):
    masked = mask(place.format(SECRET))
    assert SECRET not in masked
    assert MASK in masked
    assert mask(masked) == masked


@pytest.mark.parametrize("place", PLACES)
def test_tool_arguments_stay_valid_json(place):
    command = f"cd /srv\n{place.format(SECRET)}"
    masked = mask(json.dumps({"command": command, "timeout": 5}))
    assert SECRET not in masked
    assert json.loads(masked) == {"command": mask(command), "timeout": 5}


@pytest.mark.parametrize(
    ("start", "length"),
    [("sk-", 40), ("sk-ant-api03-", 40), ("ghp_", 36), ("AKIA", 16), ("xoxb-", 24), ("hf_", 34)],
)
def test_well_known_keys_are_hidden_without_a_name(start, length):
    assert mask(f"use {start}{('A1' * 20)[:length]} here") == f"use {MASK} here"


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=100 token_count=7 eos_token='</s>'",
        "CREATE TABLE t (id INT PRIMARY KEY, password TEXT)",
        "SyntaxError: unexpected token: else",
        "token = next(words)",
        "connect(password=password, api_key=os.environ['KEY'])",
        "PGPASSWORD=$DB_PASSWORD psql; PWD=/srv",
        "sorted(rows, key=len)",
        "http://localhost:8080/users/ann@example.org",
        "the bearer of bad news forgot her password again",
        "task-with-a-rather-long-name-2024 and ASIA",
        '{"FAIL_TO_PASS": ["test_a"],  "passengers": 2, "note": "a\\nb"}',
        "mysql -u root -p shop",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_only_the_secret_goes():
    assert mask(f"a?token={SECRET}&page=2") == f"a?token={MASK}&page=2"
    assert mask(f"postgres://app:p@ss/{SECRET}@db/shop").startswith(f"postgres://app:{MASK}")


def test_secret_named_keys_are_hidden_at_any_depth():
    value = {"env": [{"GITHUB_TOKEN": "abc", "max_tokens": 9}], "password": {"type": "string"}}
    assert mask_json(value) == {**value, "env": [{"GITHUB_TOKEN": MASK, "max_tokens": 9}]}


def test_a_repeated_key_hides_no_secret():
    assert SECRET not in mask(f'{{"a": "PGPASSWORD={SECRET}", "a": "ls"}}')


def test_identifiers_stay_distinct():
    names = {mask_identifier(name) for name in ("token=a1", "token=a2", "a\x00", "a\ud800")}
    assert len(names) == 4
    assert mask_identifier("run-7") == "run-7"


PIECES = ["password", "=", ":", '"', "'", "\\", " ", "\n", "://", "@", "a1", "\x00", "\ud800", "{"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_comes_out_storable_and_json_stays_json(text):
    assert b"\x00" not in mask(text).encode()
    assert b"\x00" not in json.loads(mask(json.dumps([text])))[0].encode()
