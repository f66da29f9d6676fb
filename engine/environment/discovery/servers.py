"""The servers that a project's tests need, as its CI jobs and its compose file start them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from pydantic import ValidationError

from engine.core.guesses import DeclaredServer
from engine.core.service import USUAL_PORTS, Service
from engine.environment.discovery.ci import Container, Job, variables
from engine.environment.discovery.project import Project, Table, items, resolve, table
from engine.environment.discovery.shell import Step, expanded

_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_TASK_RUNNERS = ("make", "just", "task", "mise", "hatch", "poe", "invoke")
_SERVER_IN_IMAGE = {
    "postgres": re.compile(r"postgres(ql)?|postgis|pgvector|timescaledb(-ha)?"),
    "redis": re.compile(r"redis(-server|-stack(-server)?)?|valkey"),
    "mysql": re.compile(r"mysql(-server)?"),
    "mariadb": re.compile(r"mariadb"),
}
# The last word of the variables by which an image or an action sets each of a service's settings.
_SETTINGS = {"user": ("USER", "USERNAME"), "password": ("PASSWORD",), "database": ("DB", "DATABASE")}
# Where a job does not publish a port, as in GitLab, the tests call the image's usual one.
_PORTS_OF_OTHER_IMAGES = {
    "mongo": 27017,
    "memcached": 11211,
    "rabbitmq": 5672,
    "elasticsearch": 9200,
    "opensearch": 9200,
}


class Server(NamedTuple):
    container: Container
    source: str

    @property
    def _image(self) -> tuple[str, str]:
        name, _, tag = self.container.image.partition("@")[0].rpartition("/")[2].partition(":")
        return name, tag

    @property
    def service(self) -> Service | None:
        """None for a server that the engine cannot start by name."""
        image, tag = self._image
        name = next((name for name, pattern in _SERVER_IN_IMAGE.items() if pattern.fullmatch(image)), None)
        if not name:
            return None
        service = Service(name=name)
        # Only these tags are the server's own version. Redis is left open: Valkey and newer ones serve alike.
        version = re.match(r"\d+\.\d+" if name != "postgres" else r"(?:pg)?(\d+)", tag)
        settings: dict[str, object] = dict(self._settings()) if name != "redis" else {}
        if version and name != "redis" and not image.startswith("timescale"):
            settings["version"] = version[version.lastindex or 0]
        if (ports := self._published_ports) and ports[0] != USUAL_PORTS[name]:
            settings["port"] = ports[0]
        for key, value in settings.items():
            try:
                service = Service.model_validate(service.model_dump(exclude_none=True) | {key: value})
            except ValidationError:
                continue  # The engine's default is better than no server.
        return service

    @property
    def _published_ports(self) -> list[int]:
        found = (re.search(r"\d+(?=:\d+(?:/tcp)?$)|^\d+$", mapping) for mapping in self.container.ports)
        return [int(port[0]) for port in found if port]

    def at_each_port(self) -> Iterator[DeclaredServer]:
        if (service := self.service) and service.wanted_port:
            yield DeclaredServer(name=service.name, port=service.wanted_port, service=service)
            return
        name = self._image[0]
        for port in self._published_ports or filter(None, [_PORTS_OF_OTHER_IMAGES.get(name)]):
            if 0 < port <= 65535:
                yield DeclaredServer(name=name, port=port)

    def _settings(self) -> Iterator[tuple[str, str]]:
        # The root's password comes first, so that a user's own replaces it.
        for name, value in sorted(self.container.env.items(), key=lambda pair: "ROOT" not in pair[0]):
            for key, endings in _SETTINGS.items():
                is_setting = re.fullmatch(
                    rf"((POSTGRES(QL)?|MYSQL|MARIADB)_(ROOT_)?)?({'|'.join(endings)})", name
                )
                if is_setting and value and "$" not in value:
                    yield key, value


def servers_of_job(project: Project, job: Job, tests: Step | None = None) -> Iterator[Server]:
    """With `tests`, only those that have been started when that step runs."""
    yield from (Server(container, job.source) for container in job.containers)
    for step in job.before(tests) if tests else job.steps:
        if step.starts_with("docker", "compose") or step.program == "docker-compose":
            yield from _brought_up(project, step)
        elif step.starts_with("docker", "run"):
            yield from (Server(container, job.source) for container in _run_by_docker(step.words))
        elif step.program in ("systemctl", "service", "redis-server", "pg_ctlcluster"):
            found = re.search("postgres|redis|mysql|mariadb", " ".join(step.words).replace("pg_", "postgres"))
            if found and "stop" not in step.words:
                yield Server(Container(found[0]), job.source)


def through_a_task_runner(project: Project, jobs: Sequence[Job], *runners: str) -> Iterator[tuple[Job, Step]]:
    """What a task runner runs is not known. But a job that starts servers for it is there to run the tests.

    `runners` are those that need no argument to say so.
    """
    for job in jobs:
        calls = [step for step in job.steps if step.program in runners or _asks_for_tests(step)]
        yield from [(job, step) for step in calls if any(servers_of_job(project, job, step))][:1]


def _asks_for_tests(step: Step) -> bool:
    return step.program in _TASK_RUNNERS and any("test" in word for word in step.words[1:])


def servers_of_compose(project: Project, folder: str, files: Sequence[str] = ()) -> Iterator[Server]:
    """The containers that come from an image. Those that are built are the project itself."""
    paths = [resolve(folder, name) for name in files]
    if not paths:
        for name in _COMPOSE_FILES:
            if (home := project.nearest(folder, name)) is not None:
                paths = [resolve(home, name), resolve(home, name.replace(".y", ".override.y"))]
                break
    services: dict[str, Table] = {}
    for path in paths:
        for host, service in table(project.yaml(path), "services").items():
            earlier, own = services.get(host, {}), table(service)
            env = variables(earlier.get("environment")) | variables(own.get("environment"))
            services[host] = earlier | own | {"environment": env}
    for host, service in services.items():
        if "image" in service and "build" not in service:
            env = {name: _with_defaults(value) for name, value in service["environment"].items()}
            ports = tuple(map(_port_mapping, items(service.get("ports"))))
            yield Server(Container(_with_defaults(str(service["image"])), host, env, ports), paths[0])


def _port_mapping(port: object) -> str:
    if isinstance(port, Mapping):
        return f"{port.get('published', '')}:{port.get('target', '')}"
    return _with_defaults(str(port))


def _with_defaults(text: str) -> str:
    """Values other than the defaults are in the user's .env, which is never read."""
    return expanded(text, {})


def _brought_up(project: Project, step: Step) -> Iterator[Server]:
    if "up" not in step.words:
        return
    pairs = pairwise(step.words)
    files = [word for before, word in pairs if before in ("-f", "--file")]
    every = list(servers_of_compose(project, step.folder, files))
    named = step.words[step.words.index("up") + 1 :]
    yield from [server for server in every if server.container.host in named] or every


def _run_by_docker(words: Sequence[str]) -> Iterator[Container]:
    pairs = list(pairwise(words))
    env = variables([word for before, word in pairs if before in ("-e", "--env")])
    ports = tuple(word for before, word in pairs if before in ("-p", "--publish"))
    containers = (Container(word, "", env, ports) for before, word in pairs if before != "--name")
    yield from [each for each in containers if Server(each, "").service][:1]
