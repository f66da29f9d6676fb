"""What the engine guessed for a run, and what it only suggests."""

import shlex
from collections.abc import Iterator

from engine.core.run import Run
from engine.core.task import DEFAULTS_FILE
from engine.present.text import Row


def rows(run: Run) -> Iterator[Row]:
    task, guesses = run.task, run.guesses
    # A review names its test commands with its result.
    guessed = {"verify": task.verify * run.verify_guessed, "build": task.build * ("build" in guesses.keys)}
    for key, commands in guessed.items():
        yield from (
            Row(key, f"{command} (a guess; --{key} or {DEFAULTS_FILE} sets it)") for command in commands
        )
    for service in task.services if "services" in guesses.keys else ():
        why = f"a guess, since CI starts it; --service or {DEFAULTS_FILE} sets it"
        yield Row("service", f"{service.short_form} ({why})")
    if servers := " and ".join(guesses.servers_not_started):
        advice = "That is not installed here, so no server was started. `engine configure` sets it up."
        yield Row("service", f"CI starts {servers} for these tests. {advice}", "warn")
    for name in guesses.variables:
        why = "a guess, since CI sets it"
        if name == "PYTHONPATH" and guesses.replaces_a_copy:
            why = "a guess, so that the tests import the source and not the copy that is installed"
        yield Row("env", f"{name}={task.env[name]} ({why})")
    for command in guesses.left_out:
        yield Row("not run", f"{command} (its packages are not installed, or it drives a browser)", "warn")
    if guesses.suggested_setup:
        flags = shlex.join(word for command in guesses.suggested_setup for word in ("--setup", command))
        advice = "Dependencies are missing, or the change alters them. To install them with the network, add:"
        yield Row("setup", advice, "warn")
        yield Row("", flags, verbatim=True)
