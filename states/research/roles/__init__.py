"""The roles of a research task, each with its prompt."""
