import json
import random
import string
import subprocess
import sys
from pathlib import Path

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


def lines_to(what):
    """Invented lines, model-labelled. In the files, ␛ stands for an escape and ⏎ for a new line."""
    folder = Path(__file__).with_name("masking_lines")
    more = (folder / f"{what}.txt").read_text(encoding="utf-8").splitlines()
    given = json.loads((folder / "masking.json").read_text(encoding="utf-8"))[what]
    return given + [line.replace("␛", "\x1b").replace("⏎", "\n") for line in more]


def as_argument(line):
    return json.loads(mask(json.dumps({"command": line})))["command"]


@pytest.mark.parametrize("masked", [mask, as_argument])
def test_ordinary_lines_stay_whole(masked):
    lines = lines_to("keep")
    assert len(lines) > 300
    assert [masked(line) for line in lines] == lines


@pytest.mark.parametrize("masked", [mask, as_argument])
def test_a_random_secret_goes_and_what_comes_before_it_stays(masked):
    chance, lines = random.Random(13), lines_to("hide")
    assert len(lines) > 250
    for line in lines:
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=32))
        found = masked(line.replace("<SECRET>", secret))
        assert secret[:6] not in found and secret[-6:] not in found, line
        assert found.count(MASK) == 1 and line.startswith(found.partition(MASK)[0]), line
        assert masked(found) == found


def test_lines_are_judged_alike_alone_and_in_one_text():
    ordinary = "\n".join(lines_to("keep"))
    assert mask(f"{ordinary}\nPGPASSWORD={SECRET}\n") == f"{ordinary}\nPGPASSWORD={MASK}\n"


@pytest.mark.parametrize(
    "place",
    ["password: {}", "password = {}", "PGPASSWORD={} psql", "login(password='{}')", "db://a:{}@b"],
)
@pytest.mark.parametrize("password", ["swordfish", "hunter2", "123456", "P4s?w0rd!x", "s3cr3t-x"])
def test_a_password_that_a_person_chose_is_hidden(place, password):
    assert mask(place.format(password)) == place.format(MASK)


def test_colours_stay_around_what_is_hidden():
    coloured = "\x1b[1mDB_\x1b[31mPASSWORD\x1b[m=\x1b[2m{}\x1b[0m ok"
    assert mask(coloured.format(SECRET)) == coloured.format(MASK)


def test_other_providers_tokens_are_known_from_the_rule_set():
    tail = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=69))
    assert mask(f"use AKCp{tail} here") == f"use {MASK} here"  # Artifactory's
    assert mask(f"use SK{'3fa9c07e' * 2}{'d1b84e26' * 2} here") == f"use {MASK} here"  # Twilio's
    assert MASK not in mask(f"use ZZCp{tail} here")


def test_the_rule_set_is_not_loaded_for_hashes_and_ids():
    text = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 call_oIHazX6yQrB8hUwl4cRilFKj"
    text += " JA9AYXMpa2TVlGF69mlh4 django__django-13297"
    code = f"import sys, {mask.__module__} as m; m.mask({text!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert mask.__module__ in loaded and "kingfisher_sdk" not in loaded


def test_headers_given_as_data_lose_only_their_secrets():
    def headers(secret):
        given = {"Authorization": f"Bearer {secret}", "Cookie": f"theme=dark; sid={secret}"}
        return {**given, "cookies": {"lang": "en", "session": secret}, "token": "Hello"}

    assert mask_json(headers(SECRET)) == headers(MASK)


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
    text = '{{"a": "PGPASSWORD={}", "a": "ls"}}'
    assert mask(text.format(SECRET)) == text.format(MASK)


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
