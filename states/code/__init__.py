"""A code task's own states."""
