"""What the engine worked out for a task that left its commands open."""

from engine.core.frozen import Frozen


class Guesses(Frozen):
    keys: tuple[str, ...] = ()
    """Those of `verify`, `build`, `services` and `env` that the engine filled in."""
    variables: tuple[str, ...] = ()
    """The names that the engine added to `env`."""
    replaces_a_copy: bool = False
    """PYTHONPATH is among them, so that the tests import the source and not an installed copy of it."""
    suggested_setup: tuple[str, ...] = ()
    """Would install dependencies that are missing or have changed. It needs the network, so is not run."""
    servers_not_started: tuple[str, ...] = ()
    """Those that CI starts for the tests, if one of them is not installed here in CI's version."""
    left_out: tuple[str, ...] = ()
    """The test commands of packages that are not installed, or that need a browser."""
