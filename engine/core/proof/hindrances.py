"""Causes on the engine's side for which the tests could not have shown a problem.

With one of them and no problem, a review is `inconclusive`. A code run blocks.
"""

from typing import Literal

from engine.core.frozen import Frozen

HindranceKind = Literal[
    "stale_build",
    "installed_copy",
    "dependencies_differ",
    "withheld_file",
    "withheld_variable",
    "no_network",
    "no_service",
    "empty_database",
    "missing_step",
    "guessed_service",
    "guessed_variable",
    "unbuilt_source",
    "out_of_time",
]


class Hindrance(Frozen):
    kind: HindranceKind
    names: tuple[str, ...] = ()
    """What it is about: the files, variables, services or commands."""
    tests: tuple[str, ...] = ()
    """The tests that it kept from showing anything."""
    outdated: tuple[str, ...] = ()
    """If something fails, the packages that are installed in a version which the change rules out."""
    flags: tuple[str, ...] = ()
    """Arguments that remove the cause when they are added to the command, such as `--env` and `API_KEY`."""
