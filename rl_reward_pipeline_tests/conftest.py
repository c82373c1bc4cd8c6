"""Fixtures for real parts: the command line, a PostgreSQL server and the public samples."""

import gc
import json
import os
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, settings

from rl_reward_pipeline_tests.servers import PATIENCE_SECONDS, postgres_server, warm_programs

CHECKOUT = Path(__file__).parent.parent
# These mostly wait for servers, so they start first, and the tests that compute fill the gaps.
FIRST = ("test_daemon.py", "test_cluster.py")
_databases = count()

# The same examples every time, and no failure because the machine is busy.
settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")

gc.set_threshold(100_000)  # as the command does: imports make many objects and few cycles


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in FIRST)
    gc.collect()
    gc.freeze()  # so that no later collection searches the imported libraries again


@dataclass
class Output:
    returncode: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture(scope="session")
def warm():
    """A folder whose `python` and `rl-reward` start with the heavy imports already made.

    A test of what is imported, of a signal from outside or of a server needs `sys.executable`.
    """
    with warm_programs() as folder:
        yield folder


@pytest.fixture(scope="session")
def cli(warm):
    """`cli("run", "--json", cwd=folder)`. Asserts the exit code, unless `expect` is None."""

    def run(*arguments, cwd=None, expect=0, env=None, input=""):
        done = subprocess.run(
            [warm / "rl-reward", *map(str, arguments)],
            cwd=cwd,
            input=input,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), done.stderr
        return Output(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of public samples and benchmark data, which lies beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not (folder / "samples").is_dir():
        pytest.skip("the public samples are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def postgres_admin_url():
    with postgres_server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_admin_url):
    """A new, empty database, as its superuser. Roles with a password must give it."""
    name = f"test_{next(_databases)}"
    engine = sa.create_engine(postgres_admin_url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()
    return sa.make_url(postgres_admin_url).set(database=name).render_as_string(hide_password=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request):
    """What `store.url` says for each database; None is the default SQLite file."""
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


@pytest.fixture
def server(monkeypatch):
    """A language model's server on loopback, with short pauses and no other in the environment."""
    from rl_reward_pipeline.llm import connection, settings
    from rl_reward_pipeline_tests.llm.fake_server import fake_server

    for variable in (settings.URL_VARIABLE, settings.KEY_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0.001)
    with fake_server() as running:
        yield running
