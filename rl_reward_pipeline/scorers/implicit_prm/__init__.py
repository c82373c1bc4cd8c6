"""PRIME: a process reward model that is trained on outcomes alone."""
