import math
from dataclasses import replace

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.trajectory import Step, group_tasks
from rl_reward_pipeline.llm.local import extra
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.implicit_prm.scorer import ImplicitPrmScorer
from rl_reward_pipeline.scorers.implicit_prm.settings import ImplicitPrmSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.llm.models import (
    needs_models_extra,
    save_tiny_model,
)
from rl_reward_pipeline_tests.scorers.implicit_prm.history import history
from rl_reward_pipeline_tests.scorers.implicit_prm.plain_recipe import merged_model, step_log_ratios

needs_models_extra()

import torch  # noqa: E402

from rl_reward_pipeline.llm.local import loading  # noqa: E402
from rl_reward_pipeline.scorers.implicit_prm.adapters import AdaptedModel  # noqa: E402
from rl_reward_pipeline.scorers.implicit_prm.prm import ImplicitPrm  # noqa: E402

TASKS = history(["api", "auth", "cache", "chat", "docs", "feed"])
FEW = TASKS[2:5]  # of more than one fold
RUNS = [run for task in TASKS for run in task]


@pytest.fixture(scope="module", autouse=True)
def _hardware_with_bf16():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "best_dtype", lambda device: torch.bfloat16)
        yield


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = save_tiny_model(tmp_path_factory.mktemp("model"))
    return ImplicitPrmSettings(model=folder, adapted_layers=1, runs_per_update=2)


@pytest.fixture(scope="module")
def trained(settings):
    return build(settings).train(TASKS)


def build(settings, services=None, **changes):
    return ImplicitPrmScorer(settings.model_copy(update=changes), services or ScorerServices())


def values(scores):
    return [score.value for run_id in sorted(scores) for score in scores[run_id]]


def test_a_steps_value_is_the_log_ratio_of_two_whole_forward_passes(settings, trained):
    run, reference = RUNS[0], loading.load(settings.model, allow_bf16=False)[0].cpu()
    policy = merged_model(reference, trained.data, fold_of(run.family_id))
    expected = step_log_ratios(
        policy, reference, ImplicitPrm(settings, ScorerServices()).windowed(run)
    )

    scores = build(settings).score(TASKS, trained)[run.id]
    assert [score.value for score in scores] == pytest.approx(expected, abs=1e-3)
    assert abs(expected[0]) > 0.01
    assert scores[0].scaled == pytest.approx(1 / (1 + math.exp(-0.05 * scores[0].value)))


def test_no_task_is_scored_by_an_adapter_that_saw_its_folds_outcomes(settings, trained):
    fold = fold_of(RUNS[0].family_id)
    own = {run.id for run in RUNS if fold_of(run.family_id) == fold}
    changed = [replace(run, label="failure") if run.id in own else run for run in RUNS]
    scorer = build(settings)
    before, after = (scorer.score(TASKS, m) for m in (trained, scorer.train(group_tasks(changed))))
    assert {run.id for run in RUNS if before[run.id] == after[run.id]} == own


def test_equal_history_in_any_order_gives_equal_bytes(settings, trained):
    scorer = build(settings)
    scorer.score(FEW, trained)
    assert scorer.train(TASKS[::-1]).data == trained.data


def test_batching_changes_no_gradient_even_where_it_splits_a_run(settings):
    scorer = build(settings, window_tokens=32)
    whole = scorer.train(FEW)
    split = build(settings, window_tokens=32, batch_tokens=1).train(FEW)
    expected = values(scorer.score(FEW, whole))
    assert all(expected)
    assert values(scorer.score(FEW, split)) == pytest.approx(expected, abs=0.01)


def test_the_heads_early_gradient_is_the_true_gradient(settings):
    prm = ImplicitPrm(settings, ScorerServices())
    (window,) = prm.windowed(RUNS[0]).windows
    (batch,) = prm.adapted.reader.batches([window], 1000)
    ours = prm.adapted.read_as_prm(batch, 0, None).log_probs[window].sum()
    tokens, places = torch.tensor(window.tokens), torch.tensor(window.scored)
    whole = prm.adapted.reader.network(tokens[None], branches=[(torch.arange(len(tokens)), 0)])
    plain = whole.logits[0].log_softmax(-1)[places - 1, tokens[places]].sum()
    weights = prm.adapted.parameters_of(0)
    torch.testing.assert_close(
        torch.autograd.grad(ours, weights), torch.autograd.grad(plain, weights), atol=1e-4, rtol=0
    )


class InterruptionError(Exception):
    pass


def interrupt(settings, folder):
    def stop_after_three(message):
        if "3 of 6 updates" in message:
            raise InterruptionError

    services = ScorerServices(checkpoint_dir=folder, notify=stop_after_three)
    with pytest.raises(InterruptionError):
        build(settings, services, checkpoint_seconds=0).train(TASKS)


def test_interrupted_training_resumes_and_ends_with_the_same_model(settings, trained, tmp_path):
    interrupt(settings, tmp_path)
    notices = []
    resumed = build(settings, ScorerServices(checkpoint_dir=tmp_path, notify=notices.append)).train(
        TASKS
    )
    assert "implicit_prm: resuming at update 4 of 6" in notices
    assert resumed.data == trained.data
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damaged", [True, False])
def test_a_damaged_checkpoint_or_one_of_other_history_is_ignored(settings, tmp_path, damaged):
    interrupt(settings, tmp_path)
    if damaged:
        next(tmp_path.iterdir()).write_bytes(b"half a file")
    notices, tasks = [], TASKS if damaged else FEW
    build(settings, ScorerServices(checkpoint_dir=tmp_path, notify=notices.append)).train(tasks)
    assert f"implicit_prm: training at update 1 of {len(tasks)}" in notices


@pytest.mark.parametrize("state_cache_mb", [0, 1])
def test_the_cached_reference_gives_the_same_scores(settings, trained, monkeypatch, state_cache_mb):
    services, given_states = ScorerServices(), []
    cold = build(settings, services, state_cache_mb=state_cache_mb).score(TASKS, trained)
    read = AdaptedModel.read_as_prm

    def spy(self, batch, fold, states):
        given_states.append(states is not None)
        return read(self, batch, fold, states)

    monkeypatch.setattr(AdaptedModel, "read_as_prm", spy)
    monkeypatch.delattr(AdaptedModel, "read_as_reference")
    assert build(settings, services).score(TASKS, trained) == cold
    assert set(given_states) == {bool(state_cache_mb)}


def test_another_base_model_shares_neither_adapters_nor_cache(settings, trained, tmp_path):
    services, other = ScorerServices(), save_tiny_model(tmp_path, seed=1)
    build(settings, services).score(TASKS, trained)
    scorer = build(settings, services, model=other)
    score = scorer.score(TASKS, trained)[RUNS[0].id][0]
    assert score.value is None and "--retrain" in score.reason
    assert scorer.train(TASKS).data == build(settings, model=other).train(TASKS).data


def test_a_long_run_is_windowed_and_the_reason_says_so(settings, trained):
    steps = [shell_step(f"cat {n}", "x" * 100) for n in range(40)]
    steps += [Step(), Step(text="never", status="not_reached")]
    scorer = build(settings, window_tokens=256)
    *scores, silent, unreached = scorer.score([(make_run("r", steps),)], trained)["r"]
    assert all(0 < score.scaled < 1 for score in scores)
    assert "window" not in scores[0].reason and "window of 256 tokens" in scores[-1].reason
    assert silent.value is None and "wrote nothing" in silent.reason
    assert unreached.value is None and "before this step" in unreached.reason


@pytest.mark.parametrize("outcomes", [[], [1], [0] * 9, [None] * 9])
def test_too_little_history_gives_nulls_without_loading_a_model(outcomes):
    runs = [make_run(str(n), [shell_step("ls")], outcome=o) for n, o in enumerate(outcomes)]
    scorer = ImplicitPrmScorer(ImplicitPrmSettings(model="./absent"), ScorerServices())
    model = scorer.train(group_tasks(runs))
    assert "not trained" in model.summary
    assert values(scorer.score(group_tasks(runs), model)) == [None] * len(runs)


def test_held_out_losses_cover_the_same_tasks_under_any_model(settings, trained):
    scorer = build(settings)
    assert scorer.held_out_losses(TASKS, ScorerModel()) == [math.log(2)] * len(TASKS)
    losses = scorer.held_out_losses(TASKS, trained)
    assert sum(losses) / len(TASKS) == pytest.approx(trained.figures["held_out_loss"])
    assert trained.figures["held_out_loss"] < math.log(2)


@pytest.mark.parametrize("kind", ["gpt2", "bloom"])
def test_other_architectures_train_and_score(settings, tmp_path, kind):
    scorer = build(settings, model=save_tiny_model(tmp_path, kind))
    found = values(scorer.score(FEW, scorer.train(FEW)))
    assert found and all(found)


def test_bf16_is_used_only_if_allowed_and_shows_what_is_clearly_learned(settings, trained):
    exact = values(build(settings).score(TASKS, trained))
    scorer = build(settings, allow_bf16=True)
    rough = values(scorer.score(TASKS, trained))
    assert rough != pytest.approx(exact, abs=1e-4)
    assert torch.tensor([exact, rough]).corrcoef()[0, 1] > 0.98
    assert scorer.train(FEW).data


def test_a_missing_extra_is_one_line_that_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install 'rl-reward-pipeline\[models\]'"):
        ImplicitPrmScorer(ImplicitPrmSettings(), ScorerServices())
