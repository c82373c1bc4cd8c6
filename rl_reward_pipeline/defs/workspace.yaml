load_from:
  - python_module:
      module_name: rl_reward_pipeline.definitions
      location_name: rl_reward_pipeline
