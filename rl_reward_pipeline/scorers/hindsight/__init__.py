"""The default scorer: how a step relates to its own run and to other attempts."""
