"""A synthetic history in which a run fails exactly when one of its steps is reckless."""

import random

from rl_reward_pipeline.core.trajectory import Step, group_tasks
from rl_reward_pipeline_tests.builders import make_run

CAREFUL = ("git commit {}", "git diff {}", "pytest {}")
RECKLESS = ("rm -rf {}", "chmod 777 {}")


def history(names, seed=0):
    """For each name, a task with a success and a failure that differ in one step."""
    choose = random.Random(seed)
    runs = []
    for name in names:
        careful = [Step(text=command.format(name)) for command in choose.sample(CAREFUL, 2)]
        reckless = list(careful)
        reckless[choose.randrange(2)] = Step(text=choose.choice(RECKLESS).format(name))
        for outcome, steps in ((1.0, careful), (0.0, reckless)):
            run_id = f"{name}-{outcome:.0f}"
            runs.append(
                make_run(run_id, steps, task_id=name, outcome=outcome, prompt=f"Fix {name}")
            )
    return group_tasks(runs)


def is_reckless(step):
    return step.text.startswith(("rm", "chmod"))
