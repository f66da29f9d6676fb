"""Where a review's change came from."""

from typing import Literal

from engine.core.frozen import Frozen


class Reviewed(Frozen):
    base: str
    """As the user would name it."""
    head: str | None
    """None for the working tree."""
    merge_base: str
    head_commit: str | None
    verify_guessed: bool = False
    requirements_from: Literal["user", "commits", "default"] = "user"
    withheld: tuple[str, ...] = ()
    """Changed files that hold secrets. They are in neither tree."""
