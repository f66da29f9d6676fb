"""Whether one of the engine's own guesses is why tests are skipped or red on both sides.

Such tests would otherwise be excused as having failed before the change too.
"""

import shlex
from collections.abc import Iterator, Sequence

from engine.core.code.comparison import Results
from engine.core.code.results import Test
from engine.core.proof.hindrances import Hindrance
from engine.environment.services import usual_variables
from engine.proof.context import Context
from engine.proof.withheld_dependencies import editable_install
from engine.proof.withheld_tests import SilentTests, one_of_each_kind


def wrong_guesses(tools: Context, silent: Sequence[Test], on_change: Sequence[Results]) -> list[Hindrance]:
    """For a review. In a code run, a test that is red on the base may be what the task is about."""
    guesses = tools.run.guesses
    found: list[Hindrance] = []
    for tests in SilentTests.of_each_command(tools, silent, on_change):
        if "services" in guesses.keys or guesses.variables_of_ci:
            found += _without_what_ci_has(tests, guesses.variables_of_ci)
        if guesses.replaces_a_copy:
            found += _with_the_installed_copy(tests)
    return one_of_each_kind(found)


def _without_what_ci_has(silent: SilentTests, variables: Sequence[str]) -> Iterator[Hindrance]:
    task = silent.tools.run.task
    guessed = task.services if "services" in silent.tools.run.guesses.keys else ()
    names = [*(name for name in usual_variables(guessed) if name not in task.env), *variables]
    command = silent.command(f"unset {shlex.join(names)}")
    results = silent.run(command, services=())
    now, before = silent.states(results), silent.states(silent.whole)
    broken = silent.broken_by_the_change(command, services=())
    # A red test that uses a guessed server may need more of it, such as an extension or seeded data.
    settled = {
        part for name in (*silent.passing(results), *broken) for part in (name, name.partition("::")[0])
    }
    unsettled = (test.id for test in silent.red if guessed and test.id not in settled)
    use_it = [name for name in unsettled if now[name] != before[name]]
    if broken or use_it:
        yield Hindrance(
            kind="guessed_service" if guessed else "guessed_variable",
            names=tuple(service.name for service in guessed) or tuple(variables),
            tests=(*broken, *use_it),
            # Nothing is taken from CI for a command that the user names.
            flags=() if use_it else tuple(word for each in task.verify for word in ("--verify", each)),
        )


def _with_the_installed_copy(silent: SilentTests) -> Iterator[Hindrance]:
    """The source lacks whatever an installation generates or compiles."""
    results = silent.run(silent.command("export PYTHONPATH=/dev/null"))
    if passing := silent.passing(results):
        flags = tuple(word for command in editable_install(silent.tools) for word in ("--setup", command))
        yield Hindrance(kind="unbuilt_source", tests=tuple(passing), flags=flags)
