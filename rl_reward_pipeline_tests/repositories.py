"""Small git repositories, and loopback servers for them, for the survey's tests."""

import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.survey import Survey, write_report

RND = """
import torch

class RND:
    def bonus(self, obs):
        return (self.predictor(obs) - self.target(obs)).pow(2).mean(-1)
"""
STEP_REWARDS = """
def compute_step_rewards(trajectory):
    return [1.0 - step.failed for step in trajectory.steps]
"""
IMPLICIT = "def implicit_reward(logp, ref_logp, steps):\n    return logp - ref_logp"
METHODS = {"rnd.py": RND, "steps.py": STEP_REWARDS, "prm.py": IMPLICIT}
PLAIN = "def add(a, b):\n    return a + b\n"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    return folder


def commit(folder, files):
    """Commits the files, to a new repository if need be, and returns the commit."""
    write_files(folder, files).mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


class Transcript(Progress):
    def __init__(self):
        self.lines = []

    def say(self, message):
        self.lines.append(message)

    warn = say


def survey_of(root, *repositories, **settings):
    values = {
        "repositories": [each if isinstance(each, dict) else str(each) for each in repositories],
        "survey": {"index_url": "", **settings},
    }
    config = Config.model_validate(values, context={"file": root / "rl_reward.toml", "root": root})
    return Survey(config, Transcript())


def documents_of(survey):
    """Writes them to `out`, beside the survey's state, and gives the Markdown by its path."""
    survey.refresh()
    write_report(survey, out := survey.folder.parent / "out", beside_score_report=False)
    return {str(path.relative_to(out)): path.read_text() for path in out.rglob("*.md")}


def surveyed(root, files, **settings):
    """The findings on a plain folder of these files."""
    (found,) = survey_of(root, write_files(root / "code", files), **settings).refresh()
    return found


@contextmanager
def http_server(respond):
    """Yields its URL. `respond(request, body)` gives the status, headers and content."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = respond(self, body)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *message):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def git_server(root, authorization=None):
    """Serves the repositories under `root` with git's own HTTP backend."""

    def respond(request, body):
        if request.headers.get("Authorization") != authorization:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        path, _, query = request.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        command = ["git", "-c", "uploadpack.allowFilter=true", "http-backend"]
        reply = subprocess.run(command, input=body, env=variables, capture_output=True).stdout
        head, _, content = reply.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, content

    return http_server(respond)
