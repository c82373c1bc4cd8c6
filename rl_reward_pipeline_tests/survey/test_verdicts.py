import json

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.survey.findings import CODE_FEATURES
from rl_reward_pipeline.survey.rulebook import load_rulebook
from rl_reward_pipeline_tests.repositories import PLAIN, RND, surveyed, write_files

STEP, AGENTS, TOOLS, OUTCOME, EXPLORATION = CODE_FEATURES
GRPO = """
import transformers

def score(rewards):
    advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-6)
    return advantages
"""
TOOL_LOOP = """
import openai

def play(client, messages, tools):
    reply = client.chat.completions.create(messages=messages, tools=tools).choices[0].message
    for call in reply.tool_calls:
        messages.append({"role": "tool", "content": tools[call.function.name](call.function)})
"""
CASES = {
    "group advantage": (GRPO, {OUTCOME: "yes"}),
    "tool loop": (TOOL_LOOP, {TOOLS: "yes"}),
    "random network": (RND, {EXPLORATION: "yes"}),
    "count bonus": (
        "def shape(reward, state, counts):\n    bonus = 0.1 / sqrt(counts[state])\n"
        "    return reward + bonus",
        {EXPLORATION: "yes"},
    ),
    "temporal differences with an entropy term": (
        """
        def update(env, gamma):
            obs, reward, done, info = env.step(act())
            target = reward + gamma * value(obs)
            entropy_bonus = 0.01 * entropy(obs)
        """,
        {STEP: "yes"},
    ),
    "a final reward and a KL term on tokens": (
        """
        import transformers

        class Trainer:
            def rewards(self, score, log_probs, ref_log_probs, length):
                kl = log_probs - ref_log_probs
                token_level_rewards = -0.1 * kl
                token_level_rewards[length - 1] += score
        """,
        {OUTCOME: "yes"},
    ),
    "implicit rewards": (
        """
        def rewards(logp, ref_logp, step_ends):
            token_rewards = logp - ref_logp
            return [token_rewards[:end].sum() for end in step_ends]
        """,
        {STEP: "yes"},
    ),
    "reward plumbing for a language model": (
        """
        import vllm

        def play(env):
            obs, reward, done = env.step(generate())
        """,
        {STEP: "partial"},
    ),
    "credit for each agent": (
        """
        def share(episode, team_score):
            for agent in episode.agents:
                rewards[agent] = team_score + local(agent)
        """,
        {AGENTS: "yes"},
    ),
    "grading by running code": (
        """
        import subprocess, transformers

        def reward(completion):
            return subprocess.run(["python", "-c", completion]).returncode == 0
        """,
        {},
    ),
    "a shop with rewards, agents and tools": (
        """
        import random

        def process_reward(customer, user_agent, toolbar):
            rnd = random.Random()
            customer.reward = customer.bonus + rnd.randint(1, 5)
        """,
        {},
    ),
    "only talk": (
        '''
        """Uses RND, ICM, GRPO and multi-agent step rewards."""
        import torch, transformers

        # def compute_intrinsic_reward(obs): ...
        def compute_step_rewards(trajectory):
            """A process reward model."""
            raise NotImplementedError("no tool_calls yet")

        print("intrinsic_reward", "<tool_call>")
        ''',
        {},
    ),
}


def verdicts(found):
    cells = {row: found.analysis.features[row].verdict for row in CODE_FEATURES}
    return {row: verdict for row, verdict in cells.items() if verdict != "no"}


@pytest.mark.parametrize("case", CASES)
def test_verdicts_follow_what_the_code_does(tmp_path, case):
    source, expected = CASES[case]
    found = surveyed(tmp_path, {"lib/core.py": source})
    assert verdicts(found) == expected
    lines = (tmp_path / "code/lib/core.py").read_text().splitlines()
    for row in CODE_FEATURES:
        cell = found.analysis.features[row]
        assert cell.evidence if row in expected else cell.reason.startswith("Looked for")
        assert all(each.symbol in lines[each.line - 1] for each in cell.evidence)


@pytest.mark.parametrize(
    "path", ["tests/a.py", "lib/test_a.py", "docs/a.py", "eval/suite/a.py", "x/human_eval/a.py"]
)
def test_tests_docs_and_harnesses_do_not_count(tmp_path, path):
    assert verdicts(surveyed(tmp_path, {path: RND, "README.md": RND, "a.py": PLAIN})) == {}


def test_retired_code_counts_only_where_nothing_replaces_it(tmp_path):
    cell = surveyed(tmp_path, {"legacy/a.py": RND}).analysis.features[EXPLORATION]
    assert (cell.verdict, cell.evidence[0].role) == ("yes", "retired") and "retired" in cell.reason
    cell = surveyed(tmp_path, {"lib/a.py": RND}).analysis.features[EXPLORATION]
    assert {each.file for each in cell.evidence} == {"lib/a.py"}


def test_a_vendored_folder_is_the_method_until_other_code_shows_which_part_it_uses(tmp_path):
    vendored = {"third_party/kit/grpo.py": GRPO, "third_party/kit/rnd.py": RND}
    assert verdicts(surveyed(tmp_path, vendored)) == {OUTCOME: "yes", EXPLORATION: "yes"}
    assert verdicts(surveyed(tmp_path, {"main.py": "from kit.grpo import score"})) == {
        OUTCOME: "yes"
    }


def test_a_forks_stock_extras_are_partial_and_the_frameworks_own_are_not(tmp_path):
    files = {"verl/__init__.py": "", "verl/tools/loop.py": TOOL_LOOP}
    assert verdicts(surveyed(tmp_path, files | {"README.md": "# verl"})) == {TOOLS: "yes"}
    assert verdicts(surveyed(tmp_path, {"README.md": "# Maths\nOn verl."})) == {TOOLS: "partial"}


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook_is_cited_by_the_line_of_its_file(tmp_path, indent):
    cells = [
        {"cell_type": "markdown", "source": ["class RND:\n"]},
        {"cell_type": "code", "source": ["ls -l | wc ("]},
        {"cell_type": "code", "source": ["!pip install torch\n", *RND.splitlines(keepends=True)]},
    ]
    text = json.dumps({"cells": cells}, indent=indent)
    cited = surveyed(tmp_path, {"a.ipynb": text}).analysis.features[EXPLORATION].evidence[0]
    last = max(place for place, line in enumerate(text.splitlines(), 1) if "class RND" in line)
    assert (cited.line, cited.symbol) == (last, "RND")


def test_readiness_and_effort_come_from_stated_signs(tmp_path):
    def last_rows(files):
        return [cell.verdict for cell in surveyed(tmp_path, files).analysis.features.values()][5:]

    assert last_rows({"a.py": PLAIN}) == ["no", "low"]
    assert last_rows({"serve.py": "import vllm, ray"}) == ["no", "high"]
    packaged = {"LICENSE": "MIT License", "pyproject.toml": "[project]\nname = 'a'"}
    assert last_rows(packaged) == ["partial", "medium"]
    checked = {"tests/test_a.py": "def test_a(): ...", ".github/workflows/ci.yml": "run: pytest"}
    assert last_rows(checked) == ["yes", "medium"]


@pytest.mark.parametrize(
    ("files", "counts"),
    [
        ({"lib/utils/test_cleanup.py": "def test_cleanup():\n    remove()"}, False),
        ({"lib/test_a.py": "".join(f"def test_{n}():\n    assert f()\n" for n in "abc")}, True),
        ({"tests/test_a.py": "def test_a():\n    run()"}, True),
    ],
)
def test_a_helper_named_like_a_test_is_no_test_suite(tmp_path, files, counts):
    assert ("tests" not in surveyed(tmp_path, files).analysis.missing_signs) == counts


def test_effort_cites_what_the_method_itself_imports(tmp_path):
    files = {"clean/data.py": "import vllm", "lib/engine.py": "import vllm", "lib/rnd.py": RND}
    cell = surveyed(tmp_path, files).analysis.features["Integration effort"]
    assert cell.evidence[0].file == "lib/engine.py"


def test_code_that_only_proves_a_cell_is_no_candidate(tmp_path):
    bonus = "def compute_irs(obs):\n    intrinsic_rewards = []\n    intrinsic_rewards[0] = far(obs)"
    callback = "class Callback:\n    def _on_step(self, obs):\n        rewards = self.locals"
    wrapper = "def step(env, action):\n    obs, reward, done = env.step(action)"
    found = surveyed(tmp_path, {"a.py": bonus, "b.py": callback, "c.py": wrapper}).analysis
    assert found.features["Step-level rewards"].verdict == "partial"
    served = {target for target, code in found.candidates.items() if code}
    assert served == {"jr_momentum_learner.py"}


def test_candidates_are_ranked_for_the_configured_targets(tmp_path):
    targets = [{"name": "ours.py", "features": [EXPLORATION], "keywords": ["surprise"]}]
    other = "def surprise_bonus(obs, reward):\n    return reward + error(obs)"
    files = {"legacy/a.py": RND, "lib/b.py": other}
    (ranked,) = surveyed(tmp_path, files, targets=targets).analysis.candidates.values()
    assert [item.evidence.symbol for item in ranked] == ["surprise_bonus", "RND"]


def test_a_users_rule_extends_the_built_in_ones(tmp_path):
    files = {"a.py": "def wanderLust(obs):\n    return far(obs)"}
    assert verdicts(surveyed(tmp_path, files)) == {}
    rule = (
        f"[rules.mine]\nsays = 'roams'\nfeature = '{EXPLORATION}'\nmatch = ['def: ^wander lust$']"
    )
    write_files(tmp_path, {"mine.toml": rule})
    assert verdicts(surveyed(tmp_path, {}, rules=["mine.toml"])) == {EXPLORATION: "yes"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[rules.a]\nsays = 'x'\nmatch = ['def: (']", "not a regular expression"),
        ("[rules.a]\nsays = 'x'\nmatch = ['reward']", "KIND: REGEX"),
        ("[rules.a]\nsays = 'x'\nmatch = ['def: x']\nneeds = ['b']", "no earlier rule"),
        ("[[rules]]\nsays = 'x'", "as a table"),
        ("[rules", "mine.toml"),
    ],
)
def test_a_wrong_rule_names_its_file_and_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        load_rulebook([write_files(tmp_path, {"mine.toml": text}) / "mine.toml"])


def test_a_note_goes_stale_when_its_symbol_changes_and_never_feeds_the_matrix(tmp_path):
    def note_on(source, fingerprint):
        reading = f"""
            [readings.mine]
            title = "Adder"
            commit = "abc"
            recognised_by = ["a.py::add"]
            expected = [{{ name = "RULER", match = "def: ruler", otherwise = "It came later." }}]
            [[readings.mine.notes]]
            topic = "RND"
            text = "It has an intrinsic reward."
            rests_on = {{ "a.py::add" = "{fingerprint}" }}
        """
        write_files(tmp_path, {"mine.toml": reading})
        found = surveyed(tmp_path, {"lib/a.py": source}, rules=["mine.toml"])
        assert verdicts(found) == {} and found.analysis.expectations[0].evidence is None
        return found.analysis.notes[0]

    fingerprint = note_on(PLAIN, "").changed[0].removesuffix(")").split()[-1]
    moved = note_on("import os\n\n" + PLAIN.replace(":\n", ":\n    # why\n"), fingerprint)
    assert moved.changed == () and moved.evidence[0].line == 3
    assert note_on(PLAIN.replace("+", "-"), fingerprint).changed


def test_post_processing_rewards_is_no_process_reward(tmp_path):
    code = "import torch\ndef post_process_rewards(rewards):\n    return rewards * 2"
    assert verdicts(surveyed(tmp_path, {"a.py": code})) == {}
