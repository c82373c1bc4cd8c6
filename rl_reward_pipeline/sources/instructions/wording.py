"""What headings and lead-ins say about the blocks under them."""

import re
from functools import lru_cache
from typing import Literal

Purpose = Literal["work", "background", "aside"]
"""An aside is rollback, a retry note, or work set aside for a person."""

_LONGEST_LINE = 400  # labels are short; reading no further keeps every pattern's cost bounded

_NUMBER = r"(?:\d+[a-z]?(?:\.\d+[a-z]?)*|[a-z]\d*)\b"
_NUMBERED = rf"(?:step|task|phase|part|edit|change|fix|day|week|block|patch) #?{_NUMBER}"
_BULLET = re.compile(r"(?:[-*+>] +(?:\[.\] +)?|\d+[a-z]?[.)] +)")
_PREFIX = re.compile(
    rf"[^\w`/~.$\[]*(?:\[.\] +)?(?:{_NUMBERED}|\d+[a-z]?(?:\.\d+)*[.):]?(?= )|[a-z][.)](?= ))?"
    r"(?:[ :)\u2013\u2014-]|\. )*",
    re.IGNORECASE,
)


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


STEP_HEADING = _pattern(rf"\W*(?:step|task|phase) #?{_NUMBER}")
_WORK_HEADING = _pattern(rf"\W*{_NUMBERED}")
_ASIDE = _pattern(
    r"(?:emergency )?(?:roll ?back|backout|undo|revert)"
    r"(?: (?:plan|procedure|instruction|step|strategy|command|note)s?\b| if\b| ?[(:/]|$)"
    r"|retry context|manual(?: (?:\S+ )?(?:step|action|deploy|install|follow|setup)| ?[(:]|$)"
    r"|(?:notes? )?for (?:the |a )?(?:operator|human|admin|tpm)"
    r"|(?:operator|human|admin|tpm) (?:step|action|task|only|manual)"
    r"|(?!create).*(?:[(,\u2014-] ?(?:manual(?:ly| steps?| only)?(?: ?[),\u2014-]|$)"
    r"|(?:operator|human|tpm) only)"
    r"|\bnot for (?:the )?(?:agent|jr|executor)\b)"
)
_BACKGROUND = _pattern(
    r"(?:the )?(?:(?:background|context|problem|symptom|evidence|diagnosis|motivation|reference"
    r"|example)s?(?: (?:statement|summary|analysis|usage|output|and|&)\b| ?[(:/]|$)|root cause"
    r"|current (?:state|code|behaviou?r|flow|impl)|existing (?:code|schema)|expected"
    r"|sample (?:output|data))"
)

CHANGE_VERBS = (
    r"add|append|prepend|insert|edit|update|modify|change|replace|patch|fix|remove|delete|extend"
    r"|wire|integrate|apply|find|locate|open|enhance|register|wrap|refactor"
)
ASKS_FOR_CHANGE = _pattern(
    rf"(?:^|[.,:;] |\b(?:then|and|now|also) )(?:{CHANGE_VERBS})\b"
    r"|^(?:in|inside|after|before|around|near|at|below|above)\b|\blines? ~?\d"
)
NAMES_A_CHANGE = _pattern(rf"(?!add\b)(?:{CHANGE_VERBS})\b|add\b.* (?:to|in|into) ")
ASKS_FOR_WHOLE_FILE = _pattern(
    r"\b(?:entire|whole|full|complete) (?:file|contents?)\b|\b(?:overwrite|rewrite)\b|\bnew file\b"
    r"|\bcreate (?:this|the|a) (?:new )?(?:file|script|module)\b"
    r"|\b(?:this|following) contents?\b|\breplace (?:the |its )?(?:file )?contents?\b"
)
INTRODUCES_CONTENT = _pattern(r"\b(?:implementation|contents?|code|script|module|source)\b")
ASKS_TO_RUN = _pattern(
    r"(?:then |now )?(?:run|execute|verify|test|check|confirm|restart|install|usage|make it)\b"
)
ILLUSTRATES = _pattern(
    r"(?:for )?(?:expected|example|sample|output|usage|response|returns?|result|e\.g)\b"
    r"|.*\b(?:looks? like|should (?:see|show|print|return|output)|for reference|currently)\b"
)
SHOWS_PLACE = _pattern(r"(?:the )?(?:find|locate|look for|search|current|existing|old|before:)")
OLD_TEXT = _pattern(
    r"(?:the )?(?:search|find|locate|look for|current|before|old|original|existing|from|was"
    r"|(?:replace|change)(?! with| to)|broken|buggy|wrong)\b"
    r"|.*[,.] (?:find|locate|replace|change)\b"
)
REPLACES = _pattern(
    r"(?:and |then )?(?:replace(?:ment|d)?(?: ?\(.*\))?:?$|replace\b.{0,60}\bwith\b"
    r"|(?:change|update)(?: \w+){0,2} to\b|(?:with|to)(?: this)?:?$|becomes\b)"
)
NEW_TEXT = _pattern(
    r"after(?: ?\(.*\)| (?:the )?(?:fix|change))?:?$"
    r"|(?:new|fixed|updated|corrected|correct|required|should be|replacement|with)\b"
)


@lru_cache(maxsize=16)  # several readers ask about each line
def plain(line: str) -> str:
    """The line without bold marks, bullet or step number."""
    line = line[:_LONGEST_LINE].replace("**", "")
    prefix = _PREFIX.match(line)
    return line[prefix.end() if prefix else 0 :].strip()


def is_list_item(line: str) -> bool:
    return _BULLET.match(line) is not None


def purpose_of(heading: str, inherited: Purpose) -> Purpose:
    words = plain(heading)
    if inherited == "aside" or _ASIDE.match(words):
        return "aside"
    if _WORK_HEADING.match(heading) or NAMES_A_CHANGE.match(words):
        return "work"
    return "background" if _BACKGROUND.match(words) else inherited


def sets_aside(lead_in: str) -> bool:
    """True for a short line such as "Rollback:", which does a heading's job."""
    return len(lead_in) < 60 and lead_in.endswith(":") and _ASIDE.match(lead_in) is not None
