"""Copying the user's files as a base, and reading and editing the snapshots that lie on top of it."""
