"""The servers and the variables with which a project's CI surrounds its tests."""

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from engine.core import credentials
from engine.core.guesses import DeclaredServer
from engine.core.service import USUAL_PORTS, Service
from engine.environment.discovery.ci import Job, find_jobs, variables
from engine.environment.discovery.package import Package
from engine.environment.discovery.project import Project, resolve
from engine.environment.discovery.servers import Server, servers_of_compose, servers_of_job
from engine.environment.discovery.shell import Step, expanded
from engine.environment.services import usual_variables
from engine.sandbox.environment import TOOLCHAIN_HOMES

# These steer the CI service, its caches and its installers, and not the tests.
_ONLY_FOR_CI = re.compile(
    r"CI|PATH|HOME|(FORCE|NO)_COLOR|PY_COLORS|(GITHUB|GH|GIT|CODECOV|COVERALLS|COVERAGE|PIP|UV|POETRY|DOCKER)_.*"
    r"|.*_(CACHE(_DIR)?|VERSION|AUTH_METHOD)|TMPDIR|SHELL|GO(OS|ARCH|PATH|BIN|CACHE|TOOLCHAIN)"
    rf"|{'|'.join(TOOLCHAIN_HOMES)}",
    re.IGNORECASE,
)
_LOCAL_URL = re.compile(
    r"(postgres|redis|mysql|mariadb)[\w+]*://(?:.*@)?(?:localhost|127\.0\.0\.1)(?::(\d+))?"
)
_RANDOM = re.compile(r"""(\w+)=["']?\$\(openssl rand -(hex|base64) (\d{1,3})\)""")
_ASSIGNMENT = re.compile(r"""(?m)^(?:export +)?([A-Za-z_]\w*)=(?:"(.*)"|'(.*)'|([^#\n]*))""")


class Surroundings(NamedTuple):
    jobs: Sequence[Job]
    """Those that run the tests. With none, the servers are those of the compose file."""
    servers: Sequence[Server]
    services: tuple[Service, ...]
    """For those of the servers that the engine can start by name."""
    env: dict[str, str]
    unset: tuple[str, ...]
    """The variables that a service would set, and that the tests do without in CI."""
    notes: list[str]
    """What CI has, and these lack."""

    @property
    def several_databases(self) -> tuple[str, ...]:
        """Those of a job that runs the tests on more than one."""
        return next((job.databases for job in self.jobs if len(job.databases) > 1), ())


def surroundings(project: Project, packages: Sequence[Package]) -> Surroundings:
    runs = _one_job_for_each_command(project, packages)
    servers = [server for job, step in runs for server in servers_of_job(project, job, step)]
    if not runs:
        servers = [server for each in packages for server in servers_of_compose(project, each.folder)]
    notes: list[str] = []
    services = _services(servers, notes if runs else [])
    env = _variables_of_servers(servers)
    commands = "\n".join(command for package in packages for command in package.verify)
    assigned: set[str] = set()
    for job, step in runs:
        assigned.update(name for name, _ in _assignments(project, job, step, step.variables))
        # Where the guessed command has the step's own variables, the other commands must not get them.
        own = () if step.assignments() and step.assignments() in commands else step.variables
        made_up = dict(_in_place_of_random_values(project.text(job.source)))
        pairs = _assignments(project, job, step, own)
        given = ((name, made_up.get(name, value) if "$" in value else value) for name, value in pairs)
        env = dict(_variables(given, job, servers, notes)) | env
    unset = tuple(_urls_that_ci_lacks(services, env, assigned))
    return Surroundings([job for job, _ in runs], servers, services, env, unset, notes)


def _in_place_of_random_values(workflow: str) -> Iterator[tuple[str, str]]:
    """Where CI draws a key anew for each run, any key of that shape serves."""
    for name, encoding, size in _RANDOM.findall(workflow):
        key = b"1" * int(size)
        yield name, key.hex() if encoding == "hex" else base64.b64encode(key).decode()


def _urls_that_ci_lacks(
    services: Sequence[Service], env: Mapping[str, str], assigned: Collection[str]
) -> Iterator[str]:
    """A job that sets TEST_DATABASE_URL, and not DATABASE_URL, has said how its tests find the server.

    If it gives no address at all, it may set the usual one in a way that we miss.
    """
    urls = filter(None, map(_LOCAL_URL.match, env.values()))
    ports = {int(url[2] or USUAL_PORTS[url[1]]) for url in urls}
    addressed = [service for service in services if service.wanted_port in ports]
    return (name for name in usual_variables(addressed) if name.endswith("_URL") and name not in assigned)


def _one_job_for_each_command(project: Project, packages: Sequence[Package]) -> list[tuple[Job, Step]]:
    """Several jobs may run the same tests. The first that has a server for them stands for all."""
    chosen: dict[tuple[str, tuple[str, ...]], tuple[Job, Step]] = {}
    runs = [run for package in packages for run in package.tested_by]
    for job, step in sorted(runs, key=lambda run: not any(servers_of_job(project, *run))):
        chosen.setdefault((step.folder, step.words), (job, step))
    return list(chosen.values())


def declared_servers(project: Project, packages: Sequence[Package]) -> tuple[DeclaredServer, ...]:
    """Those of every job and of the compose file, since a job may run the tests in a way that we miss."""
    folders = dict.fromkeys(["", *(each.folder for each in packages)])
    servers = [
        *surroundings(project, packages).servers,
        *(server for job in find_jobs(project) for server in servers_of_job(project, job)),
        *(server for folder in folders for server in servers_of_compose(project, folder)),
    ]
    by_port: dict[int, DeclaredServer] = {}
    for declared in (each for server in servers for each in server.at_each_port()):
        by_port.setdefault(declared.port, declared)
    return tuple(by_port.values())


def _services(servers: Sequence[Server], notes: list[str]) -> tuple[Service, ...]:
    by_port: dict[int | None, Service] = {}
    for server in servers:
        if service := server.service:
            by_port.setdefault(service.wanted_port, service)
        else:
            notes.append(
                f"{server.source} also starts {server.container.image}. If the tests need it, "
                "add it to `services` with a `run` and a `ready` command."
            )
    return tuple(by_port.values())


def _variables_of_servers(servers: Sequence[Server]) -> dict[str, str]:
    """Where a compose file says `POSTGRES_DB=${DB_NAME}`, the application reads DB_NAME too."""
    env: dict[str, str] = {}
    for server in servers:
        for name, value in server.container.env.items():
            read = re.fullmatch(r"\$\{?(\w+)(:?\?[^}]*)?\}?", value)
            if read and (service := server.service) and service.name == "postgres":
                user = service.user or "postgres"
                settings = {"POSTGRES_USER": user, "POSTGRES_DB": service.database or user}
                env |= {read[1]: settings[name]} if name in settings and read[1] != "UNKNOWN" else {}
    return env


def _variables(
    assignments: Iterable[tuple[str, str]], job: Job, servers: Sequence[Server], notes: list[str]
) -> Iterator[tuple[str, str]]:
    env: dict[str, str] = {}
    for name, value in assignments:
        env[name] = expanded(value, env)
    for name, value in env.items():
        if _ONLY_FOR_CI.fullmatch(name) or not (name.isascii() and name.isidentifier()):
            continue
        if "$" in value or "`" in value:
            notes.append(f"{job.source} sets {name} to a value that only CI knows, so it was left out.")
        elif credentials.find(value):
            notes.append(f"{job.source} sets {name} to what looks like a real key, so it was left out.")
        else:
            yield name, on_loopback(value, servers, may_be_bare=bool(re.search("HOST|SERVER", name)))


def _assignments(project: Project, job: Job, tests: Step, own: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Every way in which a job gives its tests a variable. A later one replaces an earlier one."""
    for step in job.before(tests):
        if step.program in ("cp", "mv", "ln") and len(step.words) > 2 and step.words[-1].endswith(".env"):
            sample = project.text(resolve(step.folder, step.words[-2]))
            yield from ((name, "".join(value).strip()) for name, *value in _ASSIGNMENT.findall(sample))
    yield from job.env.items()
    for step in job.before(tests):
        if step.program == "echo" and re.search(r"\b(GITHUB|BASH)_ENV\b", step.redirection):
            line = " ".join(step.words[1:])
            yield from ((name, "".join(value).strip()) for name, *value in _ASSIGNMENT.findall(line))
    yield from job.step_env.get(tests, {}).items()
    yield from variables([*tests.exported, *own]).items()


def on_loopback(value: str, servers: Sequence[Server], *, may_be_bare: bool) -> str:
    """In CI a server may have a host name of its own. In the sandbox it is on the loopback.

    The name is replaced within a URL, and with `may_be_bare` also where it is the whole value.
    """
    for host in (server.container.host for server in servers if server.container.host and server.service):
        if value == host and may_be_bare:
            return "127.0.0.1"
        value = re.sub(rf"(?<=[@/]){re.escape(host)}(?=:\d|/|$)(?![^/]*@)", _host_of_url, value)
    return value


def _host_of_url(match: re.Match[str]) -> str:
    """A database is often named as its host is, as in postgres://postgres/postgres."""
    before = match.string[: match.start()]
    return "127.0.0.1" if before.endswith(("@", "://")) else match[0]
