"""The files that a Python program writes, as far as its text shows."""

import re

_FOLDER = r"(?:os\.path\.join\([^()\n]{1,100},\s*|\w{1,60} ?/ ?)?"
_PATH = rf"""{_FOLDER}(?:["'](?P<literal>[^"'\n{{}}]{{1,200}})["']|(?P<name>\w{{1,60}}))\)?"""
# Each with a word that spares most programs the search.
_WRITES = [
    ("open(", re.compile(rf"""\bopen\(\s*{_PATH}\s*,\s*(?:mode\s*=\s*)?["'](?:[wax]|r\+)""")),
    (".to_", re.compile(rf"\.to_(?:csv|json|parquet|excel)\(\s*{_PATH}")),
    (".save", re.compile(rf"\.save(?:fig|txt|_model)?\(\s*{_PATH}")),
    (".write_", re.compile(rf"(?:Path\(|(?<![\w.])){_PATH}\.write_(?:text|bytes)\(")),
]
_ASSIGNED = re.compile(r"""\b(\w{1,60})\s?=\s?(?:[\w.]{0,10}Path\()?["']([\w./~+-]{1,200})["']""")


def files_written_by(code: str) -> list[str]:
    """Only paths that are spelled out, in the call or in a variable's assignment."""
    found = [match for hint, pattern in _WRITES if hint in code for match in pattern.finditer(code)]
    assigned = dict(_ASSIGNED.findall(code)) if any(match["name"] for match in found) else {}
    paths = (match["literal"] or assigned.get(match["name"]) for match in found)
    return list(dict.fromkeys(path for path in paths if path))
