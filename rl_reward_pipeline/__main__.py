from rl_reward_pipeline.cli.main import main

main()
