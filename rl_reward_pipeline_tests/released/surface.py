"""Lists what a program can rely on. Run with a release on the path, it records that release's."""

import inspect
import json
import sys
from dataclasses import fields, is_dataclass

import typer.main


def surface():
    from rl_reward_pipeline import api
    from rl_reward_pipeline.cli.main import app
    from rl_reward_pipeline.definitions import defs

    for name in api.__all__:
        yield f"api {name}"
        member = getattr(api, name)
        if is_dataclass(member):
            yield from (f"field {name}[{n}] {one.name}" for n, one in enumerate(fields(member)))
        elif inspect.isclass(member):
            for method, function in inspect.getmembers(member, inspect.isfunction):
                if method == "__init__" or not method.startswith("_"):
                    for n, one in enumerate(inspect.signature(function).parameters.values()):
                        place = "*" if one.kind == one.KEYWORD_ONLY else n
                        yield f"argument {name}.{method}[{place}] {one.name}"
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        yield from (f"flag {name} {f}" for one in command.params for f in one.opts if f[0] == "-")
    graph = defs.resolve_asset_graph()
    yield from (f"asset {key.to_user_string()}" for key in graph.get_all_asset_keys())
    yield from (f"check {key.to_user_string()}" for key in graph.asset_check_keys)
    for kind in ("job", "schedule", "sensor"):
        yield from (f"{kind} {one.name}" for one in getattr(defs, f"{kind}s"))


if __name__ == "__main__":
    json.dump(sorted(surface()), sys.stdout, indent=1)
