"""What a run knows of the finished runs that it goes on from."""

from engine.core.frozen import Frozen


class EarlierRequest(Frozen):
    run_id: str
    goal: str
    requirements: tuple[str, ...]
    """But for the goal itself, and those that were waived."""


class Earlier(Frozen):
    requests: tuple[EarlierRequest, ...]
    """The oldest first."""
    duties: tuple[str, ...] = ()
    """Their examples and reproductions, which must keep passing."""
    report: str | None = None
    """For research, that of the latest."""
