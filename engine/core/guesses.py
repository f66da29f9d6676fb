"""What the engine worked out for a task that left its commands open."""

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.service import Service


class DeclaredServer(Frozen):
    """A server that the project's CI or its compose file starts."""

    name: str
    port: int
    service: Service | None = None
    """None for one that the engine cannot start by name."""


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
    declared_servers: tuple[DeclaredServer, ...] = ()
    """A test that calls one of them in vain would have had an answer where the project runs it."""
    variables_not_set: dict[str, str] = Field(default_factory=dict)
    """Those that CI sets beside its servers, and that the tests have not been given."""
    steps_not_taken: tuple[str, ...] = ()
    """What else CI runs before the tests, apart from installing and linting."""
    several_databases: tuple[str, ...] = ()
    """Those on which CI runs the tests, if there is more than one."""
    left_out: tuple[str, ...] = ()
    """The test commands of packages that are not installed, or that need a browser."""

    @property
    def variables_of_ci(self) -> tuple[str, ...]:
        """Those of `variables` that were taken from a CI job."""
        return tuple(name for name in self.variables if not (name == "PYTHONPATH" and self.replaces_a_copy))
