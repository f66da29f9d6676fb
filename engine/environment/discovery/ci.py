"""The jobs of a project's CI: GitHub Actions, GitLab CI and CircleCI, in one shape."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from engine.environment.discovery.project import Project, Table, items, resolve, strings, table
from engine.environment.discovery.shell import UNKNOWN, Step, steps_of

_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_COMPARISON = re.compile(r"matrix\.([\w-]+)\s*([=!]=)\s*'([^']*)'")
_PUBLISHED_PORT = re.compile(r"job\.services\.[\w-]+\.ports\['?(\d+)'?\]")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
_ON_A_CHANGE = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
_DATABASE = re.compile(r"postgres|mysql|mariadb|sqlite|oracle|mssql|mongo", re.IGNORECASE)
# SQLite accepts much that a server refuses, and the server is what the project is deployed on.
_PREFERRED_DATABASES = ("postgres", "mysql", "mariadb")
_DEEPEST_TEMPLATE = 8


@dataclass(frozen=True)
class Container:
    """A server that a job or a compose file starts."""

    image: str
    host: str = ""
    """The name by which other containers reach it."""
    env: Mapping[str, str] = field(default_factory=dict)
    ports: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Job:
    source: str
    steps: tuple[Step, ...]
    env: Mapping[str, str]
    """For the whole job."""
    containers: tuple[Container, ...]
    step_env: Mapping[Step, Mapping[str, str]] = field(default_factory=dict)
    databases: tuple[str, ...] = ()
    """Those that its matrix names. The job is read for only one of them."""

    def before(self, step: Step) -> tuple[Step, ...]:
        return self.steps[: self.steps.index(step)]


def steps_before_tests(tested_by: Sequence[tuple[Job, Step]]) -> list[Step]:
    """The steps that come before the first of these test steps, in its job."""
    return [step for job, tests in tested_by[:1] for step in job.before(tests)]


def find_jobs(project: Project) -> list[Job]:
    """Those in a file that is named for tests come first."""
    workflows = [path for path in project.named("*.yml", "*.yaml") if path.startswith(".github/workflows/")]
    workflows.sort(key=lambda path: not re.search(r"test|\bci\b", path))
    return [
        *(job for path in workflows for job in _github(project, path)),
        *_gitlab(project, ".gitlab-ci.yml"),
        *_circle(project, ".circleci/config.yml"),
    ]


def variables(value: object) -> dict[str, str]:
    """Variables are written as a mapping, or as a list of NAME=VALUE."""
    if isinstance(value, list):
        return {name: text for name, _, text in (each.partition("=") for each in strings(value))}
    return {name: text for name, text in table(value).items() if isinstance(text, str)}


class _Matrix:
    """One combination of a job's matrix, which stands for all."""

    def __init__(self, matrix: Table) -> None:
        axes = {key: items(values) for key, values in matrix.items() if key not in ("include", "exclude")}
        self._values = {key: _chosen(values) for key, values in axes.items()}
        included = [table(each) for each in items(matrix.get("include"))]
        for extra in included if axes else [table(_chosen(included))]:
            if all(self._values[key] == value for key, value in extra.items() if key in axes):
                self._values |= extra
        self._entries = [axes, *included]
        named = _DATABASE.findall(" ".join(strings([*axes.values()] if axes else included)))
        self.databases = tuple(dict.fromkeys(map(str.lower, named)))

    def fill(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            if port := _PUBLISHED_PORT.fullmatch(match[1]):
                return port[1]
            scope, _, key = match[1].partition(".")
            if not re.fullmatch(r"[\w-]+", key):
                return UNKNOWN
            if scope == "env":
                return f"${{{key}}}"
            # A key that this combination lacks is empty, unless another job works out the whole matrix.
            found = self._values.get(key, "" if self._values else None) if scope == "matrix" else None
            return found if isinstance(found, str) and "${{" not in found else UNKNOWN

        return _EXPRESSION.sub(value, text)

    def commands(self, script: str) -> str:
        """A script that is only `${{ matrix.command }}` stands for the commands of all combinations."""
        if not (found := re.fullmatch(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}", script.strip())):
            return script
        return "\n".join(f"({each}\n)" for each in strings([entry.get(found[1]) for entry in self._entries]))

    def variables(self, value: object) -> dict[str, str]:
        return {name: self.fill(text) for name, text in variables(value).items()}

    def allows(self, condition: object) -> bool:
        """A condition that cannot be worked out here counts as met."""
        text = str(condition or "")
        if "||" in text:
            return any(map(self.allows, text.split("||")))
        if re.search(r"runner\.os\s*==\s*'(Windows|macOS)'", text):
            return False
        return all(
            (self._values.get(key, "") == value) == (operator == "==")
            for key, operator, value in _COMPARISON.findall(text)
        )


def _chosen(values: Sequence[object]) -> object:
    """The first that is for Linux, unless a later one names a database server."""
    for_linux = [each for each in values if not _OTHER_SYSTEM.search(str(each))]
    on_a_server = (each for name in _PREFERRED_DATABASES for each in for_linux if name in str(each).lower())
    return next(iter([*on_a_server, *for_linux, *values]), "")


def _github(project: Project, path: str) -> Iterator[Job]:
    workflow = project.yaml(path)
    triggers = table(workflow.get("on")) or strings(workflow.get("on"))
    if _ON_A_CHANGE.isdisjoint(triggers):
        return
    for job in map(table, table(workflow, "jobs").values()):
        matrix = _Matrix(table(job, "strategy", "matrix"))
        if _OTHER_SYSTEM.search(matrix.fill(str(job.get("runs-on")))):
            continue
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        containers = [
            Container(
                matrix.fill(str(table(service).get("image", service))),
                host,
                matrix.variables(table(service).get("env")),
                tuple(strings(table(service).get("ports"))),
            )
            for host, service in table(job, "services").items()
        ]
        steps: list[Step] = []
        step_env = {}
        for written in _github_steps(project, job, matrix):
            if action := written.get("uses"):
                containers += _started_by_action(str(action), matrix.variables(written.get("with")))
                continue
            # A matrix may split the tests or list the packages, so its first value does not stand for all.
            folder = _EXPRESSION.sub("*", str((defaults | written).get("working-directory", "")))
            script = _EXPRESSION.sub(UNKNOWN, matrix.commands(str(written.get("run", ""))))
            for step in steps_of(script, resolve("", folder), project):
                steps.append(step)
                step_env[step] = matrix.variables(written.get("env"))
        env = matrix.variables(workflow.get("env")) | matrix.variables(job.get("env"))
        yield Job(path, tuple(steps), env, tuple(containers), step_env, matrix.databases)


def _github_steps(project: Project, owner: Table, matrix: _Matrix, depth: int = 0) -> Iterator[Table]:
    """An action that is kept in the repository is replaced by its own steps."""
    for step in map(table, items(owner.get("steps"))):
        action = str(step.get("uses", ""))
        if not matrix.allows(step.get("if")):
            continue
        if not action.startswith("./"):
            yield step
        elif depth < _DEEPEST_TEMPLATE:
            for name in ("action.yml", "action.yaml"):
                runs = table(project.yaml(resolve(action, name)), "runs")
                yield from _github_steps(project, runs, matrix, depth + 1)


def _started_by_action(action: str, inputs: Mapping[str, str]) -> Iterator[Container]:
    """Actions that start a server have it in their name, as `ankane/setup-postgres` does."""
    if not (found := re.search(r"postgres|redis|valkey|mysql|mariadb|mongo", action.partition("@")[0])):
        return
    settings = {re.split(r"[ _-]", name)[-1].upper(): value for name, value in inputs.items()}
    ports = (settings["PORT"],) if "PORT" in settings else ()
    yield Container(f"{found[0]}:{settings.get('VERSION', '')}", env=settings, ports=ports)


def _gitlab(project: Project, path: str) -> Iterator[Job]:
    pipeline = project.yaml(path)

    def extended(job: Table, depth: int = 0) -> Table:
        merged: Table = {}
        for name in strings(job.get("extends")) if depth < _DEEPEST_TEMPLATE else ():
            merged |= extended(table(pipeline, name), depth + 1)
        return merged | job | {"variables": table(merged, "variables") | table(job, "variables")}

    for name in pipeline:
        own = extended(table(pipeline, name))
        if name.startswith(".") or "script" not in own:
            continue
        job = pipeline | table(pipeline, "default") | own
        env = variables(pipeline.get("variables")) | variables(own["variables"])
        containers = []
        for service in items(job.get("services")):
            image = str(table(service).get("name", service))
            host = str(table(service).get("alias") or image.partition(":")[0].replace("/", "-"))
            containers.append(Container(image, host, env | variables(table(service).get("variables"))))
        script = "\n".join(strings([job.get("before_script"), job["script"]]))
        yield Job(path, tuple(steps_of(script, "", project)), env, tuple(containers))


def _circle(project: Project, path: str) -> Iterator[Job]:
    for job in map(table, table(project.yaml(path), "jobs").values()):
        # The job runs in the first image, and the others are its servers.
        first, *others = [table(each) for each in items(job.get("docker"))] or [{}]
        containers = (
            Container(str(each.get("image")), str(each.get("name", "")), variables(each.get("environment")))
            for each in others
        )
        steps: list[Step] = []
        step_env = {}
        for written in (table(each).get("run", "") for each in items(job.get("steps"))):
            run = table(written) or {"command": written}
            folder = resolve("", str(run.get("working_directory", "")))
            script = re.sub(r"<<\s*[\w.-]+\s*>>", UNKNOWN, str(run.get("command", "")))
            for step in steps_of(script, folder, project):
                steps.append(step)
                step_env[step] = variables(run.get("environment"))
        env = variables(first.get("environment")) | variables(job.get("environment"))
        yield Job(path, tuple(steps), env, tuple(containers), step_env)
