"""A research task's rules: findings, conflicts with memory, and conclusions."""
