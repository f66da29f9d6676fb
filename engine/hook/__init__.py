"""The pre-write hook, and its installation.

All but `install` run before each of an agent's tool calls. They import little even of the standard library:
no `pathlib`, `typing` or `dataclasses`.
"""
