"""The planner and the executor, each with its prompt."""
