"""What a step did, worked out in one place for status, scores, blame and retry advice."""
