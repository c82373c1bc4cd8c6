"""Why a run failed: the blame on each step, the kind of failure, and the words for both."""
