"""What `rnd` and `icm` share: text as states, small networks, and cross-fitted training."""
