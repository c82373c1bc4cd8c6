"""Asking a language model, once for each failed run, which step caused the failure."""
