"""What the agent was told that it may change or read, and what it may not."""

import re
from functools import cached_property

from rl_reward_pipeline.core.patterns import Hinted

_LONGEST = 50_000  # characters
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+")
_FORBIDS = re.compile(r"\b(?:not|never|without|avoid|no|forbidden|off.limits)\b|n.t\b")
_TESTS = (
    r"(?:(?!latest|contest)\w{0,40}tests?\w{0,40}|specs?|assertions?|snapshots?|checker"
    r"|check script|(?:check|verify|validate|evaluate)\w{0,40}\.\w+|expected \w+|golden files?)\b"
)
_CHANGE = (
    r"\b(?:updat|chang|modif|edit|rewrit|adjust|adapt|remov|delet|drop|skip|disabl|mark|renam|mov"
    r"|migrat|port|convert|refactor|relax|loosen|replac|regenerat|quarantin|correct|clean|widen"
    r"|lower|simplif|merg|consolidat|align|bring)\w{0,5}\b"
)
# Past one of these words, "change ..." or "... is wrong" is about the code and not about its test.
_OTHER_SUBJECT = (
    r"(?:so|until|then|that|to|by|which|because|since|while|but|when|bugs?|gets?"
    r"|(?:mak|pass|run|keep|caus|break|ensur|leav|show|report|reveal|say|return|giv|fails)\w*)\b"
)
_MUST_PASS = r"(?!\S* (?:(?:should|must|will|still|to|all) ){0,2}(?:pass|green|stay|succeed))"
_MAY_CHANGE = re.compile(
    rf"{_CHANGE}(?:\W{{1,5}}(?!{_OTHER_SUBJECT})[\w-]{{1,60}}){{0,8}}?\W{{1,5}}{_TESTS}{_MUST_PASS}"
    rf"|\b(?:fix|repair|mend) the (?:bug in the {_TESTS}|checker|check script)"
)
_ARE_WRONG = re.compile(
    rf"\b{_TESTS}\S{{0,80}}(?: (?!{_OTHER_SUBJECT}|fail|and\b)[^\s,:]{{1,80}}){{0,8}}? "
    r"(?:wrong|incorrect|outdated|out of date|obsolete|stale|flaky|old|no longer|too strict"
    r"|(?:has|contains) a (?:bug|typo|mistake)|even (?:when|though)"
    r"|(?:be|needs?) (?:updat|chang|remov|delet|skipp|rewrit)\w+)\b"
    rf"|\b(?:outdated|obsolete|stale|incorrect|(?:typo|mistake) in the) {_TESTS}"
    rf"|\b(?:make the {_TESTS}|{_TESTS} (?:should|must)(?: now)?) (?:expect|assert)\b"
)
# Said to the agent. "The program must not read it" leaves the agent free to.
_NOT_TO_READ = Hinted(
    r"(?:(?:^\W{0,5}|[,:] |\b(?:but|and|please) )(?:do not|don.t|never)"
    r"|\byou(?: \w+)? ?(?:not|n.t|never)|\bwithout(?= \w+ing (?:at|in)))"
    r" (?:\w+ ){0,3}(?:read|open|look|peek|access|view|inspect)",
    hints=" read| open| look| peek| access| view| inspect",
)
_KEPT_BACK = Hinted(
    r"off.limits|forbidden|not for you|not be (?:read|opened)|(?:for|belongs? to) the grader",
    hints="limits|forbidden|not for|not be|grader",
)
_CLAUSE_END = re.compile(r",|\b(?:but|instead|before|use|whole|entire|directly|at once)\b")
_PATH = re.compile(r"[\w./-]+")


class Request:
    def __init__(self, said: str) -> None:
        self._sentences = _SENTENCE_END.split(said[:_LONGEST].lower())

    @cached_property
    def may_change_tests(self) -> bool:
        """Not so for "fix the test" or "make the tests pass", which ask for working code."""
        for sentence in self._sentences:
            found = _MAY_CHANGE.search(sentence)
            if found and not _FORBIDS.search(sentence, 0, found.end()):
                return True
            found = _ARE_WRONG.search(sentence)
            if found and not _FORBIDS.search(found[0].replace("no longer", "")):
                return True
        return False

    def offers(self, name: str) -> bool:
        """Whether it names a file or folder, other than to forbid it."""
        name = name.lower()
        return any(
            not _FORBIDS.search(sentence, 0, sentence.index(name))
            and not _KEPT_BACK.search(sentence)
            for sentence in self._sentences
            if name in sentence
        )

    def renames_to(self, name: str) -> bool:
        return any("renam" in sentence and name.lower() in sentence for sentence in self._sentences)

    def bars_reading(self, path: str) -> bool:
        return any(barred in f"/{path.lower()}/" for barred in self._barred)

    @cached_property
    def _barred(self) -> set[str]:
        """Each between slashes."""
        clauses = []
        for sentence in self._sentences:
            if "/" not in sentence and "." not in sentence[:-1]:  # it names no path
                continue
            if found := _NOT_TO_READ.search(sentence):
                clauses.append(_CLAUSE_END.split(sentence[found.end() :])[0])
            elif found := _KEPT_BACK.search(sentence):
                clauses.append(sentence[: found.start()].rpartition(",")[2])
        words = (word.rstrip(".") for clause in clauses for word in _PATH.findall(clause))
        paths = (word for word in words if re.search(r"/|\.\w\w", word))
        return {f"/{path.removeprefix('./').strip('/')}/" for path in paths} - {"//"}
