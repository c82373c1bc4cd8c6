"""English wording that gives away what an agent or a user means."""

import re

from rl_reward_pipeline.core.patterns import Hinted

STATED_ANSWER = re.compile(r"(?:<answer>|\banswer(?: is\b|\W{0,2}:))\W*([^\n<]+)", re.IGNORECASE)

# These are matched against lower-case text.
GIVING_UP = re.compile(
    r"\b(?:(?:unable to|not able to|can(?:not|.t)|could(?: not|n.t)) (?:be )?(?:find|found|"
    r"determine|access|answer|locate|identify|retrieve|fetch|confirm|verify)|"
    r"(?:not enough|insufficient|no) information|i do(?:n.t| not) know)"
)
DECLINING = re.compile(
    r"\b(?:cannot|can.t|unable|unfortunately|not (?:allowed|possible|permitted|eligible))\b"
)
CLAIMING_SUCCESS = re.compile(r"\b(?:done|completed?|finished|fixed|successfully)\b")
GUESSING = Hinted(
    r"\b(?:(?:let.s|i(?:.ll| will)?|we(?:.ll| will| can)?) (?:assume|guess|simulate|suppose)|"
    r"assuming|hypothetical|placeholder|simulated|(?:dummy|mock|synthetic|made.up) (?:data|value)|"
    r"best guess)",
    hints="assum|guess|simulate|suppose|hypothetical|placeholder| data| value",
)
