"""Finds out from a project's own files how it is installed, built and tested. Nothing here runs its code.

`guess` answers for one change, and grants nothing. `configuration` answers for the whole project, and adds
what only the user can agree to, because it needs the network: `setup`, and servers that are not installed.
"""
