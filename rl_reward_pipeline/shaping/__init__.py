"""NeMo-RL's outcome penalties and effort shaping, with or without its quirks."""
