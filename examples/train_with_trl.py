"""Let TRL's own trainers take a few steps on the exports: `python train_with_trl.py exports`.

It shows that the files fit the trainers, and trains nothing useful: the model has two small
layers of random weights. It needs the `trl` extra, and the `trl-stepwise`, `trl-preference` and
`trl-unpaired` exports.
"""

import argparse
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import transformers
from datasets import load_dataset
from trl import DPOConfig, DPOTrainer, KTOConfig, KTOTrainer, RewardConfig, RewardTrainer

try:
    from trl.experimental.prm import PRMConfig, PRMTrainer
except ImportError:  # TRL 1.13 has it, and 1.20 does not
    PRMConfig = PRMTrainer = None

# Many small models' templates drop tool calls, which are most of what an agent writes.
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}"
    " {{ call.function.name }} {{ call.function.arguments | tojson }}"
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TRAINERS = (
    ("trl-stepwise", PRMTrainer, PRMConfig, transformers.LlamaForTokenClassification, 2),
    ("trl-preference", RewardTrainer, RewardConfig, transformers.LlamaForSequenceClassification, 1),
    ("trl-preference", DPOTrainer, DPOConfig, transformers.LlamaForCausalLM, None),
    ("trl-unpaired", KTOTrainer, KTOConfig, transformers.LlamaForCausalLM, None),
)


def tiny_model(model_class, tokenizer, labels):
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        pad_token_id=tokenizer.pad_token_id,
        num_labels=labels or 2,
    )
    transformers.set_seed(0)
    return model_class(config)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.tokenizer)
    tokenizer.chat_template = CHAT_TEMPLATE
    for name, trainer_class, config_class, model_class, labels in TRAINERS:
        if trainer_class is None:
            print(f"This release of TRL has no trainer for {name}.")
            continue
        rows = load_dataset(str(options.exports / name), split="train")
        reference = {} if labels else {"ref_model": tiny_model(model_class, tokenizer, labels)}
        with TemporaryDirectory() as scratch:
            arguments = config_class(
                output_dir=scratch,
                max_steps=options.steps,
                max_length=2048,  # TRL's default of 1,024 silently drops later steps' labels
                per_device_train_batch_size=2,
                use_cpu=True,
                bf16=False,
                save_strategy="no",
                report_to="none",
            )
            trainer = trainer_class(
                model=tiny_model(model_class, tokenizer, labels),
                args=arguments,
                train_dataset=rows,
                processing_class=tokenizer,
                **reference,
            )
            result = trainer.train()
        if not math.isfinite(result.training_loss):
            raise SystemExit(f"{trainer_class.__name__} gave a loss that is not finite")
        print(
            f"{trainer_class.__name__}: {len(rows)} rows of {name}, "
            f"{result.global_step} steps, mean loss {result.training_loss:.3f}"
        )


if __name__ == "__main__":
    main()
