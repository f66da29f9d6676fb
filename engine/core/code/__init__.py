"""A code task's rules: its plan, its scope, and what its checks show."""
