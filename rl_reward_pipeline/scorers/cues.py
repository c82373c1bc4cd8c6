"""English wording that gives away what an agent or a user means."""

import re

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
GUESSING = re.compile(
    r"\b(?:(?:let.s|i(?:.ll| will)?|we(?:.ll| will| can)?) (?:assume|guess|simulate|suppose)|"
    r"assuming|hypothetical|placeholder|simulated|(?:dummy|mock|synthetic|made.up) (?:data|value)|"
    r"best guess)"
)
