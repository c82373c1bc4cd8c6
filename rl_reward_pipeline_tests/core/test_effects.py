import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.facts.effects import LONGEST_PARSED, Write
from rl_reward_pipeline.core.facts.operations import operation_of, written_operation
from rl_reward_pipeline.core.trajectory import ToolCall


def called(tool, **arguments):
    return operation_of(ToolCall(tool, json.dumps(arguments)))


def verdict(operation):
    effect = operation.effect
    return "yes" if effect.changes else "maybe" if effect.may_change else "no"


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        ("echo hi > out", "yes"),
        ("curl -X POST https://example.com/pay", "yes"),
        ("curl -sd 'a=1' https://example.com/pay", "yes"),
        ("curl -sS https://example.com/pay | jq .total", "no"),
        ("curl -G -d q=1 https://example.com/find", "no"),
        ("grep 'a; rm b' f", "no"),
        ("grep rm notes 2>/dev/null >&2", "no"),
        ("cat <<'E'\nrm -rf /\nE", "no"),
        ("# rm a\nawk '$1 > 3' f", "no"),
        ("cd src && sudo -u app rm old.py", "yes"),
        ("find . -name x | xargs -n 1 rm", "yes"),
        ("find . -name x -exec sh -c 'mv $0 y' {} \\;", "yes"),
        ("find . -name x -exec wc -l {} +", "no"),
        ("echo $(rm a)", "yes"),
        ("time (sort a > b)", "yes"),
        ("for f in *; do cat $f; done > all", "yes"),
        ("git diff | head", "no"),
        ("git -C repo push", "yes"),
        ("python -m pip install rich", "yes"),
        ("python -m pytest -q", "no"),
        ("psql -d shop -c 'DELETE FROM carts'", "yes"),
        ("psql shop <<E\nSELECT * FROM carts\nE", "no"),
        ("python migrate.py", "maybe"),
        ("docker exec db ls", "maybe"),
        ("command -v rm", "no"),
        ("wget https://example.com/a", "yes"),
        ("wget -qO- https://example.com/a", "no"),
        ("ls 'unclosed", "maybe"),
        pytest.param("ls " + "a" * LONGEST_PARSED, "maybe", id="too long"),
        pytest.param("ls |" * 2000 + " rm a", "maybe", id="too many pipes"),
        pytest.param("rm a; " + "x=(" * 5000, "maybe", id="too costly"),
        pytest.param("cat > a <<E\n" + "f($x) | y\n" * 1000 + "E", "yes", id="long but plain"),
        pytest.param("(" * 5000 + "ls" + " )" * 5000, "maybe", id="too deep"),
    ],
)
def test_a_command_that_changes_something_is_told_from_a_look_up(command, changes):
    assert verdict(called("bash", command=command)) == changes


@pytest.mark.parametrize(
    ("command", "reads", "writes"),
    [
        ("cat > a.py <<'E'\n  x = 1\nE", (), [Write("a.py", "whole", "  x = 1\n")]),
        ('cat <<E >> "a b" && cat c\nx\nE', ("c",), [Write("a b", "append", "x\n")]),
        ("cat <<E | sudo tee a >/dev/null\nx\nE", (), [Write("a", "whole", "x\n")]),
        ("cd x && echo row >> ledger", (), [Write("ledger", "append", "row")]),
        ("sed -i 's/a/b/' f.py", ("f.py",), [Write("f.py", "edit", "s/a/b/")]),
        ("sort < a > b", ("a",), [Write("b", "whole")]),
        ("mv a b", ("a",), [Write("b", "whole"), Write("a", "delete")]),
        ("python - <<E\nopen('a.txt', 'w').write('x')\nE", (), [Write("a.txt")]),
        ("head -n 5 a | grep x", ("a",), []),
    ],
)
def test_the_files_of_a_command(command, reads, writes):
    operation = called("bash", command=command)
    assert (operation.reads, list(operation.effect.writes)) == (reads, writes)


@pytest.mark.parametrize(
    ("query", "changes", "reads", "written"),
    [
        ("SELECT a FROM t JOIN s.u ON b > 1.5 ORDER BY a DESC LIMIT 1", "no", ("t", "s.u"), []),
        ("SELECT replace(a, 'drop table x', '') FROM `update` FOR UPDATE", "no", ("update",), []),
        ("-- delete it\nSHOW CREATE TABLE t", "no", (), []),
        ("INSERT INTO a SELECT * FROM b", "yes", ("b",), ["a"]),
        ("select 1; update t set a = 1; drop table if exists u", "yes", (), ["t", "u"]),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT 1", "yes", (), ["t"]),
        ("UPDATE t SET a = 'unclosed", "yes", (), []),
        ("CALL pay(3)", "maybe", (), []),
    ],
)
def test_the_tables_of_a_query(query, changes, reads, written):
    operation = called("run_sql", query=query)
    assert (verdict(operation), operation.reads) == (changes, reads)
    assert [write.path for write in operation.effect.writes] == written


@pytest.mark.parametrize(
    ("tool", "arguments", "changes"),
    [
        ("cancelOrder", {}, "yes"),
        ("get_book", {}, "no"),
        ("get_or_create_user", {}, "yes"),
        ("notarise", {"id": 3}, "maybe"),
        ("check_in", {"id": 3}, "maybe"),
        ("graphql_query", {"query": "mutation { pay }"}, "yes"),
        ("search", {"query": "rm and delete from a list"}, "no"),
        ("query_database", {"query": "DELETE FROM t"}, "yes"),
        ("shell", {"command": ["bash", "-lc", "rm a"]}, "yes"),
        ("http_request", {"method": "post", "url": "https://example.com"}, "yes"),
        ("http_request", {"method": "GET", "url": "https://example.com"}, "no"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "no"),
        ("str_replace_editor", {"command": "create", "path": "a.py"}, "yes"),
    ],
)
def test_a_tool_is_judged_by_its_name_and_arguments(tool, arguments, changes):
    assert verdict(called(tool, **arguments)) == changes


def test_an_editor_shows_what_it_writes():
    edit = called("Edit", file_path="a.py", old_string="x", new_string="y")
    assert edit.effect.writes == (Write("a.py", "edit", "y", "x"),)
    patch = called("apply_patch", input="*** Begin Patch\n*** Update File: a.py\n-x\n+y")
    assert [write.path for write in patch.effect.writes] == ["a.py"]


def test_code_in_a_message_is_read_in_its_own_language():
    assert verdict(written_operation("I will rm it.\n```bash\nls\n```")) == "no"
    assert verdict(written_operation("```python\nprint(a > b)\n```")) == "maybe"


def test_the_order_and_spacing_of_arguments_make_no_new_call():
    assert called("f", a=1, b=[2]).text == called("f", b=[2], a=1).text
    assert called("f", a=1, b=[2]).text != called("f", a=2, b=[1]).text


PIECES = "cat|rm|sudo|find|-exec|sh -c|a|<<E|\nE\n|<<<|>|<|&&|;|'|\"|`|$(|)|\\|é|with|into|from|$$"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(["bash", "sql"]), st.lists(st.sampled_from(PIECES.split("|")), max_size=12))
def test_any_text_is_read_and_whatever_writes_counts_as_a_change(tool, pieces):
    operation = called(tool, command=" ".join(pieces))
    assert bool(operation.effect.writes) <= operation.effect.changes <= operation.effect.may_change
    assert all(isinstance(path, str) for path in operation.reads)
