"""Log-probabilities of given text under a local causal language model."""
