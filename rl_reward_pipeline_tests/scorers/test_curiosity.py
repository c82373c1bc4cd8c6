import math
import random
from statistics import fmean

import pytest
import torch

from rl_reward_pipeline.core.cache import MemoryCache
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.trajectory import Step, group_tasks
from rl_reward_pipeline.scorers.base import ScorerServices
from rl_reward_pipeline.scorers.curiosity import networks
from rl_reward_pipeline.scorers.curiosity.encoders import build_encoder
from rl_reward_pipeline.scorers.curiosity.settings import CuriositySettings
from rl_reward_pipeline.scorers.icm import IcmScorer
from rl_reward_pipeline.scorers.rnd import RndScorer
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.upstream import close_to, sound_cases

FILES = ["ls", "cat", "grep", "find", "folder", "notes", "report", "archive", "lines"]
CLUSTER = ["kubectl", "helm", "rollout", "pods", "ingress", "replicas", "namespace"]


def runs_about(words, count, prefix):
    pick = random.Random(prefix)

    def text():
        return " ".join(pick.sample(words, 3))

    return [
        make_run(f"{prefix}{n}", [shell_step(text(), text()) for _ in range(2)], prompt=text())
        for n in range(count)
    ]


HISTORY = runs_about(FILES, 15, "old")


def novelty(scorer, model, runs):
    scores = scorer.score(group_tasks(runs), model)
    return [fmean(score.scaled for score in scores[run.id]) for run in runs]


def new_scorer(name):
    if name == "rnd":
        return RndScorer(CuriositySettings(), ScorerServices())
    return IcmScorer(CuriositySettings(), ScorerServices())


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(networks, "_FEWEST_UPDATES", 30)
        yield


@pytest.fixture(scope="module", params=["rnd", "icm"])
def trained(request):
    scorer = new_scorer(request.param)
    return scorer, scorer.train(group_tasks(HISTORY))


@sound_cases("rllte_prediction_error")
def test_raw_errors_match_upstream(given, expected):
    network = networks.Rnd(2, 3, 2) if given["method"] == "rnd" else networks.Icm(2, 3, 2, 2)
    names = {"w1": "0.weight", "b1": "0.bias", "w2": "2.weight", "b2": "2.bias"}
    for part, weights in given["nets"].items():
        module = getattr(network, "forward_model" if part == "forward" else part)
        module.load_state_dict({names[key]: torch.tensor(value) for key, value in weights.items()})
    before, after = (torch.tensor(given[key]).float() for key in ("obs", "next_obs"))
    errors = network.errors(before, torch.tensor(given["actions"]), after)
    assert errors.tolist() == close_to(expected["errors"])


def test_an_unseen_kind_of_task_is_more_novel_than_any_familiar_one(trained):
    familiar = novelty(*trained, runs_about(FILES, 8, "same"))
    assert min(novelty(*trained, runs_about(CLUSTER, 8, "new"))) > max(familiar)


def test_a_kind_that_recurs_fades_at_the_next_training(trained):
    scorer, model = trained
    probes = runs_about(CLUSTER, 8, "new")
    retrained = scorer.train(group_tasks(HISTORY + runs_about(CLUSTER, 15, "again")))
    assert fmean(novelty(scorer, retrained, probes)) < fmean(novelty(scorer, model, probes)) - 0.2


def test_scoring_changes_no_state_and_ignores_the_batch(trained):
    scorer, model = trained
    together = novelty(scorer, model, HISTORY)
    assert [novelty(scorer, model, [run])[0] for run in HISTORY] == together
    assert novelty(new_scorer(scorer.name), model, HISTORY) == together


def test_a_fold_is_not_trained_on_its_own_tasks_and_order_does_not_matter():
    scorer, stranger = new_scorer("rnd"), runs_about(CLUSTER, 1, "new")[0]
    history = group_tasks(run for run in HISTORY if fold_of(run.id) != fold_of(stranger.id))[:3]
    with_stranger = scorer.train([(stranger,), *history[::-1]])
    assert novelty(scorer, with_stranger, [stranger]) == novelty(
        scorer, scorer.train(history), [stranger]
    )


@pytest.mark.parametrize("name", ["rnd", "icm"])
def test_one_run_or_a_constant_history_gives_no_nan(name):
    scorer = new_scorer(name)
    alone = make_run("alone", [Step(), Step("rm x", status="not_reached")], prompt="")
    model = scorer.train([(alone,)])
    first, skipped = scorer.score([(alone,)], model)["alone"]
    assert first.value is None and "no history" in first.reason
    assert skipped.value is None and "never reached" in skipped.reason
    texts = ["", "", "删除文件", "Удалить файл"] * 3
    others = [make_run(f"t{n}", [Step(text)], prompt="") for n, text in enumerate(texts)]
    scores = [steps[0] for steps in scorer.score(group_tasks(others), model).values()]
    found = [score for score in scores if score.value is not None]
    assert found and all(math.isfinite(s.value) and 0 <= s.scaled <= 1 for s in found)


def test_embeddings_see_meaning_where_hashed_words_do_not():
    pytest.importorskip("transformers")
    texts = ["delete the old files", "remove outdated documents", "book me a flight to Paris"]
    try:
        encode = build_encoder(CuriositySettings(features="embeddings"), MemoryCache())
    except UsageError as error:
        pytest.skip(f"the embedding model cannot be had: {error}")
    vectors = encode("task", texts)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert (encode("task", texts[1:2]) == vectors[1]).all()


def test_a_missing_embedding_model_is_one_line(tmp_path):
    settings = CuriositySettings(features="embeddings", embedding_model=str(tmp_path))
    with pytest.raises(UsageError, match=r"^[^\n]*(embedding_model|pip install)[^\n]*$"):
        build_encoder(settings, MemoryCache())
