import json
from itertools import product

import pytest

from rl_reward_pipeline.core.facts.opening import opening_program
from rl_reward_pipeline.core.facts.operations import operation_of
from rl_reward_pipeline.core.trajectory import ToolCall

STARTS = ["", "cd /app && ", "cd a; ", "cd a\n", "cd a && cd b && ", "X=1 ", "sudo ", "# why\n"]
COMMANDS = [
    "ls",
    "./bin/Run.sh 'a b'",
    "python3 -m pytest",
    "python3  -m pytest",
    "python3 '-m' pytest",
    "python3 -c 'print(1)'",
    "bash -c 'make all'",
    "/usr/bin/env node x.js",
    "echo $(date)",
    "echo `date`",
    "diff <(sort a) b",
    "export A=1",
    "for f in *; do rm $f; done",
    "if true; then ls; fi",
    "greet () { echo hi; }",
    "find . -exec rm {} +",
    "cat > a.py <<'EOF'\nimport os\nEOF\npwd",
    "grep x < in.txt",
]
ENDS = ["", " > out.txt", " | wc -l", " && make", "\nmake"]


def call(script, tool="bash"):
    return ToolCall(tool, json.dumps({"command": script}))


def test_where_the_opening_words_name_a_program_a_parse_finds_the_same():
    calls = [call("".join(parts)) for parts in product(STARTS, COMMANDS, ENDS)]
    named = {one: name for one in calls if (name := opening_program(one))}
    assert len(named) > 100
    for one, name in named.items():
        programs = operation_of(one).effect.programs
        assert name == next(program for program in programs if program != "cd"), one.arguments


@pytest.mark.parametrize(
    "other",
    [call("select 1", "sql"), call(["ls", "-l"]), ToolCall("bash", "ls"), ToolCall("bash", "{}")],
)
def test_any_other_call_is_left_to_the_parser(other):
    assert opening_program(other) is None
