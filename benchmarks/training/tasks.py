"""The synthetic tasks. The estimator was tuned on `TUNED` alone."""

from random import Random

from benchmarks.training.environments import Environment, Maze, Tool, Workflow

_WORDS = """amber basalt cedar delta ember fjord garnet harbour indigo juniper kelp lagoon marble
nectar onyx pewter quartz russet slate tundra umber velvet willow yarrow zinc""".split()  # noqa: SIM905


def _log_line(random: Random, turn: int) -> str:
    return f"request {random.getrandbits(32):08x} served in {random.randrange(900)} ms"


def _headline(random: Random, turn: int) -> str:
    return " ".join(random.choices(_WORDS, k=5))


def _clock(random: Random, turn: int) -> str:
    return f"The time is 10:{turn:02}."


def _chain(*names: str, says: str = "ok", refuses: str = Tool.refuses) -> dict[str, Tool]:
    """Each tool works only after the one before it."""
    return {name: Tool(says, names[:index][-1:], refuses) for index, name in enumerate(names)}


TUNED: dict[str, Environment] = {
    "release": Workflow(
        "Release the new version.",
        _chain("checkout", "install_deps", "build", "sign", "upload")
        | {"edit_config": Tool(wrong=True)},
        goal=("upload",),
        chatter={"tail_log": _log_line, "news": _headline, "clock": _clock},
    ),
    "repair": Workflow(
        "Mend the parser.",
        {
            "read_issue": Tool("parse() drops the last field"),
            "read parser.py": Tool("def parse(line): return line.split(',')[:-1]", ("read_issue",)),
            "read util.py": Tool("def pad(text): return text.ljust(8)"),
            "edit parser.py": Tool("ok", ("read parser.py",), "Error: read the file first"),
            "edit util.py": Tool("ok", ("read util.py",), "Error: read the file first", wrong=True),
            "run_tests": Tool("3 passed", ("edit parser.py",), "Error: 1 failed, 2 passed"),
            "commit": Tool("ok", ("run_tests",), "Error: the hook wants passing tests"),
        },
        goal=("commit",),
        chatter={"search_web": _headline, "tail_log": _log_line},
        sees_mistakes=False,
    ),
    "settings": Workflow(  # nothing ever fails, so only outcomes tell right from wrong
        "Apply the three settings that the ticket asks for.",
        {f"enable {name}": Tool() for name in ("backups", "alerts", "audit")}
        | {f"enable {name}": Tool(wrong=True) for name in ("debug", "guests")},
        goal=("enable backups", "enable alerts", "enable audit"),
        chatter={"metrics": _log_line},
        max_steps=12,
    ),
    "vault": Workflow(  # no word tells a refusal from a success, and each answer is numbered
        "Open the vault.",
        _chain(*(f"turn {word}" for word in _WORDS[:5]), says="A click.", refuses="A dull thud.")
        | {"turn zinc": Tool("A dull thud."), "turn slate": Tool("A dull thud.")},
        goal=("turn ember",),
        chatter={"listen": _headline},
        finish="pull",
        frame="[turn {turn}] {text}",
    ),
    "booking": Workflow(  # two steps have a wrong twin, which later steps accept
        "Rebook the customer's flight.",
        _chain("get_user", "get_booking", "cancel first", "book morning", "send_receipt")
        | {
            "cancel second": Tool(needs=("get_booking",), wrong=True, instead_of="cancel first"),
            "book evening": Tool(needs=("cancel first",), wrong=True, instead_of="book morning"),
        },
        goal=("send_receipt",),
        chatter={"list_offers": _headline},
        finish="transfer_to_human",
    ),
    "house": Maze(
        "Find the key, and reach the garden.",
        ("K.#..", "#.S.#", "..#DG"),
        lambda number: f"You are in the {_WORDS[number]} room.",
    ),
}

HELD_OUT: dict[str, Environment] = {
    "migration": Workflow(
        "Move the orders table to the new schema.",
        {
            "connect": Tool('{"connected": true}'),
            "backup": Tool("done", ("connect",), '{"error": "not connected"}'),
            "lock orders": Tool("done", ("connect",), '{"error": "not connected"}'),
            "alter orders": Tool("done", ("backup", "lock orders"), '{"error": "unsafe"}'),
            "backfill": Tool("4120 rows", ("alter orders",), '{"error": "unknown column"}'),
            "truncate audit": Tool("done", ("connect",), '{"error": "not connected"}', wrong=True),
        },
        goal=("backfill",),
        chatter={"show_processes": _log_line, "uptime": _clock},
        finish="close_ticket",
        sees_mistakes=False,
    ),
    "kitchen": Workflow(
        "Bake the bread.",
        _chain(
            *("weigh flour", "pour water", "knead dough", "shape loaf", "heat oven", "bake loaf"),
            says="Done.",
            refuses="That would be too early.",
        )
        | {"pour vinegar": Tool("Done.", wrong=True)},
        goal=("bake loaf",),
        chatter={"listen radio": _headline},
        finish="serve",
        calls_tools=False,
        max_steps=24,
    ),
    "warehouse": Maze(
        "Fetch the key, and reach the loading bay.",
        ("S..#G", ".#..D", "..K##"),
        lambda number: f"Aisle {number}",
        blocked=None,
        chatter={"scan": _log_line},
    ),
}
