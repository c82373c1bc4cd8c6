"""The parts of `make_history.py`: a small shop, tasks in it, and scripted agents."""
