"""A language model that grades steps, or ranks the attempts at a task."""
