"""The states that every kind of task shares: probe, gather evidence, decide."""
