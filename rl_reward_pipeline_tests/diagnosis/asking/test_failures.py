from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.diagnosis.asking.failures import by_priority


def test_the_least_sure_runs_of_the_commonest_kind_come_first():
    runs = [
        ("rare and unsure", 0, 0.2, "loop"),
        ("common and sure", 0, 0.95, "wrong_result"),
        ("common", 0, 0.5, "wrong_result"),
        ("common and unsure", 0, 0.2, "wrong_result"),
        ("no steps", None, 0.0, "other"),
    ]
    diagnoses = [
        Diagnosis(name, name, step, confidence, (), False, kind, "", "")
        for name, step, confidence, kind in runs
    ]
    order = ["common and unsure", "common", "rare and unsure", "common and sure"]
    assert [diagnosis.trajectory_id for diagnosis in by_priority(diagnoses)] == order
