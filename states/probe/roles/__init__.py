"""The critic and the verifier, each with its prompt."""
