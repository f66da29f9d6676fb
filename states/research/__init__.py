"""A research task's own states."""
