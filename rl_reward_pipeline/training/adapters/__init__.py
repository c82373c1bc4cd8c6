"""Hooks for trainers. `trl`, `art`, `verl` and `verl_dataset` are public; see docs/trainers.md."""
