"""Synthetic stand-ins for two kinds of run that no set here labels step by step.

Their faults are planted, so they show whether a scorer notices such a fault among the noise, and
not how it would do on people's labels.
"""

import gzip
import json
from pathlib import Path
from random import Random

from benchmarks.datasets import DataSet, Record, found_in

_FILLER = "history early later known work life river small founded region first north century"
_LINKS = ("author", "director", "founder", "architect", "composer")
_ENDINGS = ("s", "ing", "ed", *[""] * 12)
_PLANTINGS = 3  # in each run, one at a time


def _turn(thought: str, tool: str, argument: str, value: str, result: str) -> list[Record]:
    function = {"name": tool, "arguments": json.dumps({argument: value})}
    call = {"id": "c", "function": function}
    return [
        {"role": "assistant", "content": thought, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def _name(random: Random) -> str:
    return "".join(random.choice("bdklmnrstv") + random.choice("aeiou") for _ in range(3)).title()


def _page(random: Random, fact: str) -> str:
    padding = random.choices([*_FILLER.split(), *(_name(random) for _ in range(9))], k=150)
    return " ".join([fact, *padding[: random.randint(20, 150)]])


def answering(_: Path) -> DataSet:
    """Two-hop questions, five attempts each. Bad: a stray or needless search, a wrong answer."""
    random, found = Random(0), DataSet("answering", "position")
    for task in range(150):
        link, (work, person, town) = random.choice(_LINKS), (_name(random) for _ in range(3))
        hops = [
            (f"{work} {link}", _page(random, f"The {link} of {work} is {person}.")),
            (f"{person} born", _page(random, f"{person} was born in {town}.")),
        ]
        for attempt in range(5):
            run_id, known = f"answering:{task}:{attempt}", 0
            messages = [{"role": "user", "content": f"Where was the {link} of {work} born?"}]
            searches = random.randint(2, 4)
            for index in range(searches):
                useful = known < len(hops) and random.random() < 0.6
                if useful:
                    (query, page), known = hops[known], known + 1
                elif known and random.random() < 0.5:
                    query, page = hops[random.randrange(known)]
                    page = page[: len(page) // 2] + _page(random, "")
                else:
                    query, page = f"{work} {_name(random)} born", _page(random, "")
                query = " ".join([query, *random.sample(_FILLER.split(), random.randint(0, 2))])
                messages += _turn("", "search", "query", query, page)
                found.labels[run_id, index] = useful
            right = known == len(hops) and random.random() < 0.9
            answer = town if right else _name(random)
            messages.append({"role": "assistant", "content": f"<answer>{answer}</answer>"})
            found.labels[run_id, searches] = right
            # A grader that wants the exact words fails some right answers.
            found.add(run_id, f"answering:{task}", right and random.random() < 0.8, messages)
    return found


def _reworded(random: Random, text: str, others: list[str]) -> str:
    """Four words in ten give way to others, and a fifth of the rest change their ending."""
    return " ".join(
        random.choice(others) if random.random() < 0.4 else word + random.choice(_ENDINGS)
        for word in text.split()
    )


def coding(data: Path) -> DataSet:
    """Real runs, each twice: as it was, and with one step that rethinks an earlier one.

    Half of those steps also run the earlier command again, changed a little.
    """
    random, found = Random(0), DataSet("coding", "position")
    with gzip.open(found_in(data, "labelled/swe_verified.jsonl.gz")[0]) as lines:
        runs = [json.loads(line) for line in lines]
    for number, run in enumerate(runs * _PLANTINGS):
        messages = run["messages"]
        steps = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        usable = [at for at in steps[:-1] if messages[at].get("tool_calls")]
        usable = [at for at in usable if messages[at]["content"]]
        if len(usable) < 10:
            continue
        place = random.randrange(5, len(usable))
        at, earlier = usable[place], usable[place - random.randint(1, 5)]
        thought = _reworded(random, messages[earlier]["content"], messages[at]["content"].split())
        source = random.choice([at, earlier])
        command = json.loads(messages[source]["tool_calls"][0]["function"]["arguments"])["command"]
        result = messages[source + 1]["content"]
        if source == earlier:
            command, result = f"{command} 2>&1", result[: len(result) * 3 // 4]
        planted = [*messages[:at], *_turn(thought, "bash", "command", command, result)]
        for good, own in ((True, messages), (False, [*planted, *messages[at + 2 :]])):
            run_id = f"coding:{number}:{good}"
            found.add(run_id, run_id, run["outcome"], own)
            found.labels[run_id, steps.index(at)] = good
    return found


SYNTHETIC_SETS = {"synthetic_answering": answering, "synthetic_coding": coding}
