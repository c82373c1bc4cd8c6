"""What labels teach the blame and the reward about one domain."""
