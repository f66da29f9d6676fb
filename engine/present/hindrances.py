"""Explaining why the tests could not have shown a problem, and how to remove that cause."""

import shlex
from collections.abc import Sequence

from engine.core.proof.hindrances import Hindrance, HindranceKind
from engine.core.task import DEFAULTS_FILE
from engine.review.outcome import REMEDYING_KEYS

_MOST_NAMED = 5

_CAUSES: dict[HindranceKind, str] = {
    "stale_build": "The tests loaded a build that was not made from the changed code",
    "installed_copy": "The tests loaded an installed copy of the project, and not the changed code",
    "dependencies_differ": "The change alters what is installed, but both sides ran with the same packages",
    "withheld_file": "The tests need a file that was kept out of the sandbox",
    "withheld_variable": "The tests need an environment variable that was kept out of the sandbox",
    "no_network": "The tests need the network, which the sandbox does not have",
    "no_service": "The tests need a server that was not running, or an account or a database that it lacks",
    "empty_database": "The database that was started for the tests is empty, and they need tables",
    "missing_step": "The tests need a step that CI runs before them",
    "guessed_service": "Some tests do not pass on either side with a server that was started on a guess",
    "guessed_variable": "Some tests can show a break only without the variables that were taken from CI",
    "unbuilt_source": "Some tests pass with the installed copy of the project, but not with its source",
    "out_of_time": "The time limit ended a command before it had finished",
}
_SETTINGS: dict[HindranceKind, str] = {
    "stale_build": "put the project's build command under {key}",
    "installed_copy": "put an editable install of the project, such as `pip install -e .`, under {key}",
    "dependencies_differ": "put the command that installs the dependencies under {key}",
    "withheld_file": "list the file under {key}",
    "withheld_variable": "put a value that is not a secret under {key}",
    "no_network": "set {key} to true",
    "no_service": "list the server under {key}",
    "empty_database": "run the migrations before the tests, in the same command of {key},",
    "missing_step": "run that step before the tests, in the same command of {key},",
    "guessed_service": "run `engine configure`, and correct or empty the list under {key}",
    "guessed_variable": "run `engine configure`, and correct the variables under {key}",
    "unbuilt_source": "put an editable install of the project, such as `pip install -e .`, under {key}",
    "out_of_time": "raise {key}",
}


def cause(hindrance: Hindrance) -> str:
    names = f": {_some(hindrance.names)}" if hindrance.names else ""
    tests = f" This concerns {_some(hindrance.tests)}." if hindrance.tests else ""
    if hindrance.outdated:
        tests = (
            f" The tests ran with {_some(hindrance.outdated)}, which the change rules out. "
            f"That alone may explain the failure of {_some(hindrance.tests)}."
        )
    return f"{_CAUSES[hindrance.kind]}{names}.{tests}"


def remedy(hindrance: Hindrance, command: str | None = None) -> str:
    """`command` is the one that met the hindrance, or the one that resumes a blocked run."""
    if not hindrance.flags:
        return f"To remove this cause, {setting(hindrance)}."
    flags = shlex.join(hindrance.flags)
    once = f"Run `{command} {flags}`" if command else f"Add `{flags}` to the command"
    return f"{once}. To make that permanent, {setting(hindrance)}."


def setting(hindrance: Hindrance) -> str:
    """The remedy that lasts, as the end of a sentence."""
    key = REMEDYING_KEYS[hindrance.kind]
    # A repository cannot grant itself access to anything of the user's.
    file = (
        f"a task file for `engine submit` ({DEFAULTS_FILE} cannot grant access)"
        if key.startswith("access.")
        else DEFAULTS_FILE
    )
    return f"{_SETTINGS[hindrance.kind].format(key=f'`{key}`')} in {file}"


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    return f"{listed} and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else listed
