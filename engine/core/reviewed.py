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
    since_prompt: bool = False
    """Whether the review hook asked for it. The commits are then its own records, which no user can name."""
    branch: str | None = None
    """The full name of the branch that holds the change, if one can be told."""
    verify_guessed: bool = False
    requirements_from: Literal["user", "commits", "default"] = "user"
    withheld: tuple[str, ...] = ()
    """Changed files that hold secrets. They are in neither tree."""
    unseen_submodules: tuple[str, ...] = ()
    """Those that the change moves to another commit, and that are not checked out at it."""
    config: str | None = None
    """The file that `--config` named, in place of the base's `engine.yaml`."""
    own_env: tuple[str, ...] = ()
    """The variables that the user gave, as opposed to those from that file."""
    own_services: tuple[str, ...] = ()
    """Likewise the servers, by name."""
    unused_config: str | None = None
    """The working tree's `engine.yaml`, if it differs from the base's, which was used instead."""
