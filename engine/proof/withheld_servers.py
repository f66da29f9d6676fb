"""Whether tests say nothing because they lack a server, the network, or the variables that lead to them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from engine.core.guesses import DeclaredServer
from engine.core.proof.hindrances import Hindrance
from engine.core.run import Run
from engine.core.service import USUAL_PORTS, Service
from engine.core.snapshot import BASE
from engine.environment.knocks import Knock, knocks_in, listening, ports_in_use
from engine.environment.services import as_installed, usual_variables
from engine.proof.withheld_tests import SilentTests, exporting

_SOCKET_FILE = re.compile(r"\.s\.PGSQL\.\d+|mysqld?\.sock")


class ServerInquiry(SilentTests):
    def hindrances(self, scripts: Sequence[str]) -> Iterator[Hindrance]:
        """`scripts` put in place the made-up variables and files that the tests were seen to need."""
        # On this machine's own network, an address from CI could lead to a database of the user's.
        if self.own_network:
            found = list(self._calls_in_vain(scripts))
            yield from found
            if not any(each.kind == "no_service" for each in found):
                yield from self._lacking_the_variables_of_ci()
        yield from self._turned_away()

    @cached_property
    def _declared(self) -> dict[int, DeclaredServer]:
        """The project's servers that the task does not start, by their ports."""
        run = self.tools.run
        started = {each.wanted_port for each in run.task.services}
        return {each.port: each for each in run.guesses.declared_servers if each.port not in started}

    @cached_property
    def _variables_of_ci(self) -> dict[str, str]:
        return _not_set(self.tools.run)

    def _calls_in_vain(self, scripts: Sequence[str]) -> Iterator[Hindrance]:
        in_use = ports_in_use()
        # A test may skip itself, and call nobody, until a variable says where the server is.
        scripts = [*scripts, *exporting(self._variables_of_ci)]
        before = self.run(self.command(*scripts)) if scripts else self.whole
        # The kernel does not count the calls to a socket file, which is where clients look by default.
        expects_postgres = USUAL_PORTS["postgres"] in {*in_use, *self._declared}
        may_call_a_file = _SOCKET_FILE.search(self.complaints) or (
            expects_postgres and re.search(r"(?i)postgres|database|\bdb\b", self.complaints)
        )
        if not (before.result.failed_connections or may_call_a_file):
            return
        command = listening(self.command(*scripts), {*USUAL_PORTS.values(), *in_use, *self._declared})
        heard = self.run(command)
        knocks = _one_for_each_port(knocks_in(heard.result.output))
        lacks_the_network = heard.result.failed_connections and heard.result.failed_connections.unreachable
        if not (knocks or lacks_the_network):
            return
        now, earlier = self.states(heard), self.states(before)
        tests = tuple(name for name in now if now[name] != earlier[name]) or self._not_merely_broken(command)
        for knock in knocks if tests else ():
            yield from self._lack_at(knock, tests, scripts, in_use)
        if tests and lacks_the_network:
            yield Hindrance(kind="no_network", tests=tests, flags=("--network",))

    def _not_merely_broken(self, listening_command: str) -> tuple[str, ...]:
        """Leaves out the tests that make the same calls on the base, and pass there with no answer."""
        red = self.among([test.id for test in self.red])
        broken = self.among(red.passing(red.run(listening_command, BASE)) if red.tests else ())
        if broken.tests:
            on_change, on_base = (broken.run(listening_command, side).result for side in (None, BASE))
            makes_new_calls = set(knocks_in(on_change.output)) - set(knocks_in(on_base.output))
            if not makes_new_calls and on_change.failed_connections == on_base.failed_connections:
                return tuple(test.id for test in self.tests if test not in broken.tests)
        return tuple(test.id for test in self.tests)

    def _lack_at(
        self, knock: Knock, tests: tuple[str, ...], scripts: Sequence[str], in_use: Collection[int]
    ) -> Iterator[Hindrance]:
        declared = self._declared.get(knock.port)
        if service := _service_at(knock, declared):
            # Where nobody has such a server, a plain run skips these tests too.
            if self.red or declared or knock.port in in_use or self._would_show_a_break(service, scripts):
                flags = ("--service", service.full_form)
                yield Hindrance(kind="no_service", names=(service.name,), tests=tests, flags=flags)
        elif knock.port in in_use:
            names = (f"localhost:{knock.port}",)
            yield Hindrance(kind="no_network", names=names, tests=tests, flags=("--network",))
        elif declared:
            yield Hindrance(kind="no_service", names=(declared.name,), tests=tests)

    def _would_show_a_break(self, service: Service, scripts: Sequence[str]) -> bool:
        """Tries the skipped tests with that server, if it is installed."""
        task = self.tools.run.task
        if task.image or self.tools.run.snapshot == BASE or not as_installed(service):
            return False
        addresses = {
            name: value for name, value in usual_variables([service]).items() if name not in task.env
        }
        command = self.command(*exporting(addresses), *scripts)
        return bool(self.broken_by_the_change(command, (*task.services, service)))

    def _lacking_the_variables_of_ci(self) -> Iterator[Hindrance]:
        """The server may be running, and the tests may still wait to be told of it."""
        if not self._variables_of_ci:
            return
        if tests := self.affected(self.run(self.command(*exporting(self._variables_of_ci)))):
            names, flags = tuple(self._variables_of_ci), _env_flags(self._variables_of_ci)
            yield Hindrance(kind="withheld_variable", names=names, tests=tuple(tests), flags=flags)

    def _turned_away(self) -> Iterator[Hindrance]:
        """A service of ours may run, and yet lack the user, the database or the tables of the tests."""
        if not self.whole.result.lacked or not (lacked := self.run(self.command()).result.lacked):
            return
        tests = tuple(test.id for test in self.red or self.tests)
        if lacked.account:
            service = lacked.account
            flags = ("--service", service.short_form) if service.name == "postgres" else ()
            yield Hindrance(kind="no_service", names=(service.name,), tests=tests, flags=flags)
        elif self.red and (tables := [name for name in lacked.tables if name in self.complaints]):
            yield Hindrance(kind="empty_database", names=tuple(tables), tests=tests)


def with_the_rest_of_ci(run: Run, hindrance: Hindrance) -> Hindrance:
    """With `--service` or `--verify`, nothing is taken from CI, so the remedy must name all that was."""
    task, guesses = run.task, run.guesses
    if (
        {"--service", "--verify"}.isdisjoint(hindrance.flags)
        or task.access.network
        or run.options.sandbox == "none"
    ):
        return hindrance
    guessed = task.services if "services" in guesses.keys else ()
    others = (each.full_form for each in guessed if each.name not in hindrance.names)
    variables = {name: task.env[name] for name in guesses.variables_of_ci} | _not_set(run)
    named = {word.partition("=")[0] for word in hindrance.flags}
    return hindrance.but(
        flags=(
            *hindrance.flags,
            *(word for service in others for word in ("--service", service)),
            *_env_flags({name: value for name, value in variables.items() if name not in named}),
        )
    )


def _not_set(run: Run) -> dict[str, str]:
    """CI's variables that the tests still lack. A run that was resumed may have been given some since."""
    given = {*run.task.env, *run.task.access.env, *usual_variables(run.task.services)}
    return {name: value for name, value in run.guesses.variables_not_set.items() if name not in given}


def _one_for_each_port(knocks: Iterable[Knock]) -> list[Knock]:
    """A call for the project's own database says more than one for PostgreSQL's default."""
    by_port: dict[int, Knock] = {}
    for knock in sorted(knocks, key=lambda knock: knock.database == "postgres"):
        by_port.setdefault(knock.port, knock)
    return list(by_port.values())


def _service_at(knock: Knock, declared: DeclaredServer | None) -> Service | None:
    usual = (name for name, port in USUAL_PORTS.items() if port == knock.port)
    of_the_project = declared.service if declared else None
    name = "postgres" if knock.user else of_the_project.name if of_the_project else next(usual, None)
    if not name or not 1024 <= knock.port <= 65535:
        return None
    if of_the_project and not knock.user:
        return of_the_project.but(version=None)  # Any version serves, and one may be installed.
    return Service(name=name, port=knock.port, user=knock.user, database=knock.database)


def _env_flags(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(word for name, value in variables.items() for word in ("--env", f"{name}={value}"))
