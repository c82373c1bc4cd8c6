"""The files that a Python program writes, as far as its text shows."""

import re

_PATH = r"""(?:["'](?P<literal>[^"'\n{}]{1,200})["']|(?P<name>[A-Za-z_]\w{0,60}))"""
_WRITES = [
    re.compile(rf"""\bopen\(\s*{_PATH}\s*,\s*(?:mode\s*=\s*)?["'](?:[wax]|r\+)"""),
    re.compile(rf"\.(?:to_(?:csv|json|parquet|excel)|save|savefig|savetxt|imwrite)\(\s*{_PATH}"),
    re.compile(rf"(?:Path\(|(?<![\w.])){_PATH}\)?\.write_(?:text|bytes)\("),
]
_ASSIGNED = re.compile(r"""\b(\w{1,60})\s?=\s?(?:[\w.]{0,10}Path\()?["']([\w./~+-]{1,200})["']""")
_HINTS = ("open(", ".to_", ".save", ".imwrite", ".write_")


def files_written_by(code: str) -> list[str]:
    """Only paths that are spelled out, in the call or in a variable's assignment."""
    if not any(hint in code for hint in _HINTS):
        return []
    found = [match for pattern in _WRITES for match in pattern.finditer(code)]
    assigned = dict(_ASSIGNED.findall(code)) if any(match["name"] for match in found) else {}
    paths = (match["literal"] or assigned.get(match["name"]) for match in found)
    return list(dict.fromkeys(path for path in paths if path))
