"""How fast logs are read and masked: `python -m benchmarks.ingest LOG...`."""

import sys
import time
from pathlib import Path

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.sources.logs import log_files, read_log
from rl_reward_pipeline.sources.settings import LogSource

# Texts that start a pattern again and again without ever finishing it.
HOSTILE = (
    *("a", "password", "password=", 'token="', "token: a(", "://a:", "mysql ", "curl ", "sk-"),
    *("eyJ-", "bearer ", "-----BEGIN PRIVATE KEY-----", "key=", 'secret=\\"', "SG."),
    *(
        "password: a ",
        "<token a='b' ",
        "token ",
        "cookie: a=",
        "\x1b[0mkey",
        "echo ",
        " -p ",
        "@tcp(",
    ),
    *("token=`", "password: [", "token=a,", "://", "login(", "Xq7Lm2Zr9Tb4Vk8Wn3Jd/", "ghp_"),
    "password:[]",
)
HOSTILE_SIZE = 2_000_000


def time_reading(path: Path) -> None:
    source = LogSource(path=path)
    files = log_files(source, Path.cwd())
    started = time.process_time()
    records = (record for file in files for record in read_log(file, source))
    steps = sum(len(record.steps) for record in records if isinstance(record, Trajectory))
    seconds = time.process_time() - started
    megabytes = sum(file.path.stat().st_size for file in files) / 1e6
    print(f"{path.name}: {steps / seconds:,.0f} steps and {megabytes / seconds:.1f} MB a second")


def time_masking() -> None:
    seconds = {}
    for piece in HOSTILE:
        text = piece * (HOSTILE_SIZE // len(piece))
        started = time.process_time()
        mask(text)
        seconds[piece] = time.process_time() - started
    piece = max(seconds, key=seconds.__getitem__)
    print(
        f"slowest hostile text ({piece!r}): {HOSTILE_SIZE / 1e6 / seconds[piece]:.1f} MB a second"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        time_reading(Path(argument))
    time_masking()
