"""Dagster's code location, for the file in `RL_REWARD_CONFIG`, or else `./rl_reward.toml`."""

import os

from rl_reward_pipeline.defs.graph import build_definitions
from rl_reward_pipeline.pipeline.config import CONFIG_VARIABLE, load_config

defs = build_definitions(load_config(os.environ.get(CONFIG_VARIABLE), required=False))
