"""Wording that gives away what a step did or met. The words are English; the rest is not."""

import re
from functools import lru_cache

_HEAD = 200  # an error is announced at the start; further down it is usually quoted
_LONG = 1500

_ERROR = re.compile(
    r"\b(?:error\b|traceback|no such (?:file|table|column)|not found|permission denied|invalid\b|"
    r"failed\b|cannot\b|does(?:n't| not) exist|timed out|fatal:|(?:exit|return) ?code\W{1,3}[1-9])"
    r"|exception\b|错误|失败|エラー|오류|ошибка"
)
_MISUSE = re.compile(
    r"^usage:|^[\w.]{1,40}error:|"
    r"^[\w./-]{1,30}: .*(?:unrecognized|unknown|missing|requires|unexpected|illegal|must|"
    r"too many|may not|unable to|can't|couldn't|could not|not permitted|(?:is|not) a directory)",
    re.MULTILINE,
)
_NO_ERROR = re.compile(
    r"\b(?:0|no|without) (?:error|failed)\b|error\w*\W{1,4}(?:null|none|false|0|\"\")|failed\W+0\b"
)
_NOTHING = re.compile(r"|\[\]|\{\}|null|none|no (?:results?|matches|rows|output)\b.{0,40}")

_READING_VERBS = frozenset(
    re.findall(r"\w+", "get list read search find view show fetch lookup look query check describe")
)
_WRITING_VERBS = frozenset(
    re.findall(
        r"\w+",
        """create update delete remove insert write edit set add send book cancel modify replace
        put post submit apply move copy drop alter exchange return refund pay buy purchase
        transfer patch rename save upload deploy publish merge commit install""",
    )
)
_WRITING_COMMAND = re.compile(
    r"[\n|;&(] {0,20}(?:rm|mv|cp|mkdir|rmdir|touch|chmod|chown|ln|tee|patch|edit|create|"
    r"sed -\w{0,4}i|git (?:apply|commit|push|reset|checkout|merge)|[\w-]{2,10} install|"
    r"insert|update|delete|drop|alter|truncate)\s"
)
_RUNS_ANOTHER = ("xargs ", "-exec ", "sudo ", " do ", " then ")
_REDIRECTION = re.compile(r">(?<![-=2&]>) ?(?!/dev/)[\w~$-]{0,80}[./][a-z_/]")
_SUBJECT = re.compile(r"\b(?:update|into|from|table) (\w+)|(?<![^\s>])([\w./-]+\.[a-z]\w{0,4})\b")
_IDLE_COMMAND = re.compile(
    r"|true|:|pwd|clear|wait|sleep [\d.]+|select 1;?|echo(?: (?!.*submit)[^|>$`;&]*)?"
)

CODE_BLOCK = re.compile(r"```[\w+-]{0,20}\n(.+?)(?:```|\Z)", re.DOTALL)
PROGRAM_OUTPUT = re.compile(
    r"\W{0,5}(?:exit ?code|return ?code|observation|code output|tool_response|traceback)\b",
    re.IGNORECASE,
)
PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Pp]lease|[Tt]hanks?|[Yy]es)\b|[我请谢私]")
STATED_ANSWER = re.compile(r"(?:<answer>|\banswer(?: is\b|\W{0,2}:))\W*([^\n<]+)", re.IGNORECASE)

# These are matched against lower-case text.
CONSENT = re.compile(r"\b(?:yes|confirm|proceed|go ahead|ok|okay|sure|please do|sounds good)")
OBJECTION = re.compile(
    r"\b(?:that(?:.s| is) (?:not (?:right|correct|what)|wrong|incorrect)|not what i|i only (?:want|"
    r"asked|meant)|i did(?:n.t| not) (?:ask|want|say|mean)|you (?:made a mistake|forgot|missed|"
    r"misunderstood)|(?:undo|revert|reverse) (?:that|it|the)|(?:is|was|seems|are) (?:incorrect|"
    r"wrong)|still (?:fails|broken|does(?:n.t| not)))"
)
GIVING_UP = re.compile(
    r"\b(?:(?:unable to|not able to|can(?:not|.t)|could(?: not|n.t)) (?:be )?(?:find|found|"
    r"determine|access|answer|locate|identify|retrieve|fetch|confirm|verify)|"
    r"(?:not enough|insufficient|no) information|i do(?:n.t| not) know)"
)
DECLINING = re.compile(
    r"\b(?:cannot|can.t|unable|unfortunately|not (?:allowed|possible|permitted|eligible))\b"
)
CLAIMING_SUCCESS = re.compile(r"\b(?:done|completed?|finished|fixed|successfully)\b")
SCRATCH_FILE = re.compile(r"test_|repro|tmp|temp\b|debug|scratch")
GUESSING = re.compile(
    r"\b(?:(?:let.s|i(?:.ll| will)?|we(?:.ll| will| can)?) (?:assume|guess|simulate|suppose)|"
    r"assuming|hypothetical|placeholder|simulated|(?:dummy|mock|synthetic|made.up) (?:data|value)|"
    r"best guess)"
)


@lru_cache(maxsize=4096)
def _announces_error(head: str) -> bool:
    if _ERROR.search(head):
        return bool(_ERROR.search(_NO_ERROR.sub("", head)))
    return bool(_MISUSE.search(head))


def is_error(result: str) -> bool:
    head = result[:_HEAD].lower()
    # A long result is a listing or a document, unless its first line says otherwise.
    return _announces_error(head.partition("\n")[0] if len(result) > _LONG else head)


def is_nothing(result: str) -> bool:
    return len(result) < _HEAD and bool(_NOTHING.fullmatch(result.lower()))


@lru_cache(maxsize=1024)
def name_writes(tool: str) -> bool:
    """The first verb decides: `book_flight` writes, and `get_book` does not."""
    for word in re.findall(r"[A-Z]?[a-z]+", tool):
        if word.lower() in _READING_VERBS or word.lower() in _WRITING_VERBS:
            return word.lower() in _WRITING_VERBS
    return False


def command_writes(command: str) -> bool:
    text = f"\n{command.lower()} "
    for word in _RUNS_ANOTHER:
        text = text.replace(word, ";")
    return bool(_WRITING_COMMAND.search(text) or _REDIRECTION.search(text)) or " -delete" in text


def command_subject(command: str) -> str:
    """The first table or file that a command names."""
    match = _SUBJECT.search(command[:_HEAD].lower())
    return (match[1] or match[2]) if match else ""


def command_idles(command: str) -> bool:
    return len(command) < _HEAD and bool(_IDLE_COMMAND.fullmatch(command.strip().lower()))
