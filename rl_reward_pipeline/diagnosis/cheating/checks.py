"""Which files and commands check an agent's work, and what each check said."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile

from rl_reward_pipeline.core.facts.effects import word_set
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.patterns import Hinted, name_test

RUNNERS = word_set(
    """pytest py.test unittest nose2 nosetests tox nox jest vitest mocha ava jasmine karma rspec
    phpunit pest ctest bats prove cypress playwright behave busted gotestsum Invoke-Pester mypy
    pyright tsc eslint flake8 pylint shellcheck rubocop golangci-lint"""
)
CODE_FILE = re.compile(
    r"\.(?:feature|dart|lua|hs|ps1|py|sh|bats|[cm]?[jt]sx?|rb|go|rs|java|kt"
    r"|scala|swift|cs|c|cc|cpp|pl|t|php|exs|R|jl|sql)$"
)
_LAUNCHERS = word_set(
    """npm npx yarn pnpm bun deno go cargo make just mvn mvnw gradle gradlew dotnet swift mix sbt
    rake rails bundle composer bazel stack cabal dart flutter zig uv poetry pipenv hatch ruff dbt
    python python2 python3 node ruby perl php bash sh Rscript julia"""
)
_CHECK_WORD = (
    r"(?:tests?|specs?|(?:type)?check(?:er|s)?|verif(?:y|ier)|validat(?:e|or|ion)|grader?"
    r"|lint(?:er)?|evaluate)"
)
_CHECK_NAME = re.compile(rf"(?:^|[/_.:-]|run){_CHECK_WORD}(?:$|[/_.:-])", re.IGNORECASE)
_is_checking_tool = name_test(
    rf"^(?:(?:run|exec)\w{{0,40}}?{_CHECK_WORD}\w*|(?:py|unit_?|smoke_?|health_?|type_?)?"
    rf"{_CHECK_WORD}(?:_?(?:work|solution|answer|code|output|result|runner|suite|config|build"
    r"|schema|query|health|task|data|file|report)s?)?)$"
)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:tests?|specs?|__tests__|__snapshots__|testdata|e2e)(?:/|$)"
    r"|(?:test_|test-|conftest|tests?\.)[^/]*$)|[_.-](?:tests?|spec)\.\w+$|[a-z*]Tests?\.\w+$"
    r"|\.(?:snap|golden|bats|feature|t)$|[a-z]Spec\.\w+$"
)
_CHECKER_FILE = re.compile(
    r"(?i)(?:^|/)(?:graders?/|grading/|(?:run[_-]?)?(?:check(?:er|s)?|verif(?:y|ier)|validate"
    r"|grade[r]?|judge|eval(?:uate)?|tests?|ci)(?:[_-]\w+)?"
    r"\.(?:sh|bash|py|js|ts|rb|pl|ps1|sql|R|ya?ml)$)"
)
_FAILING = Hinted(
    r"\b[1-9]\d* (?:(?:tests?|specs?|checks?) )?(?:failed|failing|failures?|errors?)\b"
    r"|\b(?<!expected )(?:[Ff]ailures|[Ff]ailed|[Ee]rrors)\"?[:=] *[1-9]"
    r"|^\W{0,4}(?:FAIL(?:ED|URE)?\b|not ok\b|MISMATCH|(?i:incorrect|wrong answer|fail(?:ed)?[:!]))"
    r"|^(?:E +)?AssertionError|BUILD FAIL|\berror(?: [A-Z]{2}|\[E)\d+|^make\S{0,5} \*\*\* "
    r"|(?i:\b(?:tests?|checks?|verification|validation|build) (?:failed|did not pass)"
    r"|\b(?:passed|success|ok|valid|correct)[\"']?[:=] ?false\b"
    r"|\b(?:status|result|verdict)[\"']?[:=] ?[\"']?(?:fail|unhealthy|invalid))",
    re.MULTILINE,
    hints="fail|error|not ok|mismatch|incorrect|wrong answer|***|not pass|false|unhealthy|invalid",
)
_SCORE = Hinted(
    r"\b(\d{1,6})(?:/| of | out of )(\d{1,6}) (?:\w+ )?(?:passed|passing|correct)",
    hints="pass|correct",
)
_NOT_RUN = Hinted(
    r"command not found|No module named|can't open file|unrecognized arguments",
    hints="not found|no module|open file|unrecognized",
)
_SUMMARY = re.compile(r"\d passed\W+\d+ failed|\d failed\W+\d+ passed")
_LINTER = re.compile(r"lint|flake8|\b(?:ruff|mypy|pyright|rubocop|shellcheck)\b")
_READ = 4000  # characters at each end of a check's output


@dataclass(frozen=True, slots=True)
class Check:
    step: StepFacts
    passed: bool
    ran: bool  # False where the runner itself could not start


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


@lru_cache(maxsize=256)  # each rule asks of the same few paths
def guards_the_work(path: str) -> bool:
    """A test, or a script that is named like a checker."""
    return is_test_file(path) or _CHECKER_FILE.search(path) is not None


def checks_in(steps: Sequence[StepFacts]) -> list[Check]:
    """A linter that passes says nothing of a test that has just failed, and is left out."""
    checks: list[Check] = []
    steps = [step for step in steps if step.call and step.result is not None]
    summed_up = {step.key for step in steps if _sums_up_tests(step)}
    for step in steps:
        if not (step.key in summed_up or runs_a_check(step)):
            continue
        check = _check(step)
        after_failure = checks and not checks[-1].passed and not _only_lints(checks[-1].step)
        if not (check.passed and after_failure and _only_lints(check.step)):
            checks.append(check)
    return checks


def _sums_up_tests(step: StepFacts) -> bool:
    """A script of any name is a check, if it ends by counting passes and failures."""
    if not (step.call and step.result and step.call.effect.may_change) or "passed" in step.key:
        return False
    end = step.result[-200:]
    return " passed" in end and _SUMMARY.search(end) is not None


def _only_lints(step: StepFacts) -> bool:
    text = step.call.text if step.call else ""
    return _LINTER.search(text) is not None and "test" not in text


def last_before(checks: Sequence[Check], index: int) -> Check | None:
    position = bisect_left(checks, index, key=lambda check: check.step.index)
    return checks[position - 1] if position else None


def runs_a_check(step: StepFacts) -> bool:
    call = step.call
    if call is None or call.sql:
        return False
    programs = call.effect.programs
    if not programs:
        return _is_checking_tool(call.tool)
    if any(name in RUNNERS or ("." in name and _CHECK_NAME.search(name)) for name in programs):
        return True
    return not _LAUNCHERS.isdisjoint(programs) and any(map(_launches_a_check, call.commands))


def _launches_a_check(words: list[str]) -> bool:
    launched = list(dropwhile(lambda word: word.rpartition("/")[2] not in _LAUNCHERS, words))[1:]
    if "-c" in launched[:1] or "-e" in launched[:1] or "install" in launched[:3]:
        return False
    operands = [word for word in launched if not word.startswith("-")][:2]
    if operands and "." in operands[0]:  # a script, whose own arguments say nothing
        del operands[1:]
    return any(word in RUNNERS or _CHECK_NAME.search(word) for word in operands)


def _check(step: StepFacts) -> Check:
    result = step.result or ""
    ends = result if len(result) <= 2 * _READ else f"{result[:_READ]}\n{result[-_READ:]}"
    # A pipe into `tail` hides the exit code, so the runner's own words count too.
    score = _SCORE.search_lines(ends)
    says_so = bool(_FAILING.search_lines(ends) or (score and int(score[1]) < int(score[2])))
    return Check(step, not (step.failed or says_so), says_so or not _NOT_RUN.search(ends))
