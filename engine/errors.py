"""What can go wrong, sorted by who has to act."""

from engine.causes import Cause


class EngineError(Exception):
    """Something that the user can mend. The message names the cause and the remedy."""


class InputError(EngineError):
    """A task file, an argument or a setting is wrong."""


class NoSandbox(InputError):
    """No sandbox works on this machine. Only the user may choose to go on without one."""


class NothingToReview(InputError):
    """The two sides of a review do not differ in any file that the engine may read."""


class Halt(Exception):
    """A step cannot go on until the user acts. The run is blocked, and can be resumed.

    Resuming reuses the replies and command results that the step has recorded. Set `afresh` when those
    are themselves the obstacle, so that the step starts over.
    """

    def __init__(self, cause: Cause, *, afresh: bool = False, **facts: object) -> None:
        super().__init__(cause.worded(**facts))
        self.cause = cause
        self.facts = facts
        self.afresh = afresh


class Interrupted(Exception):
    """The worker must give up the step, because its time or lease is over, or the run was cancelled."""


class IllegalMove(Exception):
    """The engine tried a move that its own rules forbid. This is always a bug in the engine."""
