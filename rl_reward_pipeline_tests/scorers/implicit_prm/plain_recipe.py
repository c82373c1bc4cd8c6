"""PRIME as it is usually written, to check ours against: two whole models and every logit."""

import copy

import safetensors.torch
import torch


def merged_model(reference, data, fold):
    """A copy of the base model with one fold's adapter added into its weights. Alpha is 2r."""
    model, tensors = copy.deepcopy(reference), safetensors.torch.load(data)
    for name, down in tensors.items():
        path, found, _ = name.removeprefix("base_model.model.").partition(f".lora_A.fold{fold}.")
        if found:
            up = tensors[name.replace("lora_A", "lora_B")]
            model.get_submodule(path).weight.data += (2 * up @ down).to(model.device)
    return model


@torch.no_grad()
def step_log_ratios(policy, reference, run):
    """For each step of a windowed run."""
    ratios = []
    for window in run.windows:
        tokens = torch.tensor(window.tokens, device=reference.device)
        places = tokens.new_tensor(window.scored)
        mine, base = (
            model(tokens[None], use_cache=False)
            .logits[0]
            .log_softmax(-1)[places - 1, tokens[places]]
            for model in (policy, reference)
        )
        ratios.append(mine - base)
    return [float(step.sum()) for step in torch.cat(ratios).split(list(run.written))]
