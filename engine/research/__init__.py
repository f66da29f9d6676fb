"""Sources, memory and the report of a research run."""
