"""Whether one of the engine's own guesses is why tests are skipped or red on both sides.

Such tests would otherwise be excused as having failed before the change too.
"""

import shlex
from collections.abc import Iterator, Sequence

from engine.core.code.comparison import Results, having
from engine.core.code.results import Test
from engine.core.proof.hindrances import Hindrance
from engine.core.snapshot import BASE
from engine.environment.launcher import END_SERVICES
from engine.environment.services import usual_variables
from engine.proof.context import Context
from engine.proof.withheld_dependencies import editable_install
from engine.proof.withheld_tests import SilentTests, one_of_each_kind


def wrong_guesses(tools: Context, silent: Sequence[Test], on_change: Sequence[Results]) -> list[Hindrance]:
    """For a review. In a code run, a test that is red on the base may be what the task is about."""
    guesses = tools.run.guesses
    found: list[Hindrance] = []
    for tests in SilentTests.of_each_command(tools, silent, on_change):
        if "services" in guesses.keys:
            found += _without_the_services(tests)
        if guesses.replaces_a_copy:
            found += _with_the_installed_copy(tests)
    return one_of_each_kind(found)


def _without_the_services(silent: SilentTests) -> Iterator[Hindrance]:
    """A red test that uses a guessed server may need more of it, such as an extension or seeded data."""
    task, guesses = silent.tools.run.task, silent.tools.run.guesses
    names = [name for name in usual_variables(task.services) if name not in task.env]
    names += [name for name in guesses.variables if name != "PYTHONPATH"]
    command = f"{END_SERVICES}\nunset {shlex.join(names)}\n{silent.whole.result.command}"
    results = silent.run(command)
    now, before = silent.states(results), silent.states(silent.whole)
    # The change may well have broken these tests, and then they pass only on the base.
    passing = _passing(silent, results) or _passing(silent, silent.run(command, BASE))
    red = (test for test in silent.tests if test.outcome == "failed" and test.id not in passing)
    use_it = [test.id for test in red if now[test.id] != before[test.id]]
    if passing or use_it:
        # No server is guessed for a command that the user names.
        flags = () if use_it else tuple(word for command in task.verify for word in ("--verify", command))
        servers = tuple(service.name for service in task.services)
        yield Hindrance(kind="guessed_service", names=servers, tests=(*passing, *use_it), flags=flags)


def _with_the_installed_copy(silent: SilentTests) -> Iterator[Hindrance]:
    """The source lacks whatever an installation generates or compiles."""
    results = silent.run(f"export PYTHONPATH=/dev/null\n{silent.whole.result.command}")
    if passing := _passing(silent, results):
        flags = tuple(word for command in editable_install(silent.tools) for word in ("--setup", command))
        yield Hindrance(kind="unbuilt_source", tests=tuple(passing), flags=flags)


def _passing(silent: SilentTests, results: Results) -> list[str]:
    """A file that could not be loaded counts if any of its tests passes now."""
    passed = having("passed", [results])
    return [
        test.id
        for test in silent.tests
        if ((now := silent.now(test, results)) and now.outcome == "passed")
        or (not test.loads and any(name.startswith(f"{test.id}::") for name in passed))
    ]
