"""Python packages: which runner tests them, in which environment, and how they are installed."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from engine.environment.discovery.ci import Job, steps_before_tests
from engine.environment.discovery.extensions import COMPILED_SOURCE, build_tool, extension_build
from engine.environment.discovery.package import GENERATES, Build, Package, is_product, language, own_files
from engine.environment.discovery.project import Project, Table, resolve, strings, table, upwards
from engine.environment.discovery.pytest_steps import PytestSteps
from engine.environment.discovery.servers import through_a_task_runner
from engine.environment.discovery.shell import Step, in_folder
from engine.environment.discovery.virtualenvs import (
    Virtualenv,
    distribution_name,
    find_virtualenv,
    normalized,
)
from engine.files.entries import is_within, join

_FILES = (
    r".*\.pyi?|pyproject\.toml|setup\.cfg|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|.*requirements.*\.(txt|in)"
)
_PROGRAMS = r"python[\d.]*|pytest|tox|nox|coverage|uv|poetry|manage\.py"
PYTHON = language(_FILES, _PROGRAMS)
_WITH_EXTENSIONS = language(rf"{_FILES}|{COMPILED_SOURCE}|Cargo\.(toml|lock)", _PROGRAMS)

_MANIFESTS = ("pyproject.toml", "setup.py", "manage.py", "pytest.ini", "Pipfile")
_WEAK_MANIFESTS = ("setup.cfg", "tox.ini", "requirements*.txt")
"""These mark a package only where no other package lies around them."""
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
_DJANGO_BUILDS = ("collectstatic", "compress")
_EXTRA_OPTIONS = {"uv": "--extra", "poetry": "--extras"}
_INSTALL_OPTIONS_WITH_A_VALUE = re.compile(
    r"-[pE]|--(python|extras?|(only-|no-)?group|with(out)?|only|package|resolution|directory|project)"
)
_MIGRATIONS = (("alembic", "upgrade"), ("flask", "db", "upgrade"))


def find_packages(project: Project, jobs: Sequence[Job]) -> Iterator[Package]:
    in_ci = [(job, step) for job in jobs for step in job.steps if _runs_tests(step, project)]
    in_ci = in_ci or list(through_a_task_runner(project, jobs, "tox", "nox"))
    tests = project.named(*_TEST_FILES)

    def counts(folder: str) -> bool:
        # Such as integration_test. If CI runs other Python tests and not these, they are run by hand.
        is_a_rig = bool(in_ci and re.search(r"[-_]tests?(/|$)", folder))
        return (is_product(folder) and not is_a_rig) or any(step.folder == folder for _, step in in_ci)

    marked = (each for each in project.folders_with(*_MANIFESTS) if counts(each))
    folders = [each for each in marked if not _only_has_a_namesake_of_djangos_script(project, each)]
    for folder in filter(counts, project.folders_with(*_WEAK_MANIFESTS)):
        if not any(is_within(folder, other) for other in folders):
            folders.append(folder)
    declared = set(folders)
    loose = [path for path in own_files(tests, "", folders) if "node_modules/" not in path]
    if "" not in declared and (loose or project.has("conftest.py")):
        folders.append("")
    for folder in sorted(folders):
        tested_by = tuple((job, step) for job, step in in_ci if step.runs_in(folder))
        package = _Package(project, folder, own_files(tests, folder, folders), tested_by)
        holds_others = any(other != folder and is_within(other, folder) for other in folders)
        yield replace(package.describe(holds_others=holds_others), has_manifest=folder in declared)


def _only_has_a_namesake_of_djangos_script(project: Project, folder: str) -> bool:
    """A manage.py among a package's modules may be one of its programs."""
    names = (*(name for name in _MANIFESTS if name != "manage.py"), "__init__.py")
    if not folder or [name for name in names if project.has(join(folder, name))] != ["__init__.py"]:
        return False
    has_one_above = any(project.has(join(above, "manage.py")) for above in upwards(folder)[1:])
    return has_one_above or "django" not in project.text(join(folder, "manage.py")).lower()


def _runs_tests(step: Step, project: Project) -> bool:
    if step.program in ("pytest", "py.test", "unittest"):
        return True
    if step.starts_with("manage.py", "test") or step.starts_with("django", "test"):
        return True
    is_script = bool(re.fullmatch(r"(run_?)?tests?\.py", step.program))
    return is_script and project.has(resolve(step.folder, step.words[0]))


@dataclass(frozen=True)
class _Package:
    project: Project
    folder: str
    tests: list[str]
    tested_by: tuple[tuple[Job, Step], ...]

    def describe(self, *, holds_others: bool) -> Package:
        project, folder = self.project, self.folder
        # A `*` in CI stands for every package, and CI then asks whether the package has any tests.
        named_in_ci = any(step.folder == folder for _, step in self.tested_by)
        has_tests = self.tests or named_in_ci or (not holds_others and self._declares_a_runner())
        runners = (self._runners_in_ci() or [self._usual_runner()]) if has_tests else []
        build = extension_build(project, folder, self._venv, self._source)
        builds = [*self._generators(), *([build] if build else [])]
        tests = [self._path_for_scripts() + runner for runner in runners]
        manifests = project.named(*_MANIFESTS, *_WEAK_MANIFESTS)
        manifest = next((path for path in manifests if posixpath.dirname(path) == folder), None)
        return Package(
            folder=folder,
            language=_WITH_EXTENSIONS if build else PYTHON,
            source=self.tested_by[0][0].source if self.tested_by else manifest or "the test files",
            verify=tuple(in_folder(folder, command) for command in (*tests, *self._checks_of_migrations())),
            build=tuple(replace(each, command=in_folder(folder, each.command)) for each in builds),
            setup=tuple(self._setup()),
            migrate=tuple(self._migrations()),
            name=normalized(self._name),
            needs=frozenset(self._dependencies()),
            tested_by=self.tested_by,
            installed=bool(self._venv.prefix) or not self._has_a_lock_file(),
            shadowed_source=resolve(folder, self._source) if self._is_copied() else None,
        )

    def _has(self, name: str) -> bool:
        return self.project.has(join(self.folder, name))

    def _text(self, name: str) -> str:
        return self.project.text(join(self.folder, name))

    @cached_property
    def _pyproject(self) -> Table:
        return self.project.toml(join(self.folder, "pyproject.toml"))

    @cached_property
    def _venv(self) -> Virtualenv:
        return find_virtualenv(self.project, self.folder)

    @cached_property
    def _name(self) -> str:
        older = re.search(
            r"""\bname\s*=\s*["']?([\w.-]+)""", self._text("setup.cfg") + self._text("setup.py")
        )
        return distribution_name(self._pyproject) or (older[1] if older else "")

    @cached_property
    def _source(self) -> str:
        """The folder that holds what is imported."""
        for name in ("src", "lib", "python"):
            files = self.project.files_in(join(self.folder, name))
            if not self._has(f"{name}/__init__.py") and any(path.endswith(".py") for path in files):
                return name
        return "."

    def _dependencies(self) -> Iterator[str]:
        own = table(self._pyproject, "project")
        listed = [own.get("dependencies"), own.get("optional-dependencies")]
        for text in strings([*listed, self._pyproject.get("dependency-groups")]):
            yield normalized(re.split(r"[^\w.-]", text)[0])
        yield from map(normalized, table(self._pyproject, "tool", "poetry", "dependencies"))

    def _is_copied(self) -> bool:
        for command in self.project.setup:
            if re.search(r"pip3? install (?!.*(-e|--editable)\b).*(?<!\S)['\"]?\.(\[|['\"]|\s|$)", command):
                return True
        checkout = self.project.checkout
        return bool(checkout and self._name and self._venv.has_copy(self._name, checkout / self.folder))

    # The test command.

    def _uses_pytest(self) -> bool:
        names = ("pyproject.toml", "setup.cfg", "tox.ini", "Pipfile", *self._requirement_files())
        if any(map(self._has, ("pytest.ini", "conftest.py"))):
            return True
        return any("pytest" in self._text(name) for name in names)

    def _declares_a_runner(self) -> bool:
        return self._uses_pytest() or self._has("manage.py")

    def _usual_runner(self) -> str:
        python = self._venv.python
        if self._uses_pytest():
            return f"{python} -m pytest -q"
        if self._has("manage.py"):
            return f"{python} manage.py test"
        texts = map(self.project.text, self.tests)
        if all("TestCase" in text and "pytest" not in text for text in texts):
            if all(map(self._is_found_by_unittest, self.tests)):
                return f"{python} -m unittest"
            homes = {posixpath.dirname(path).removeprefix(self.folder).lstrip("/") for path in self.tests}
            all_are_found = all(posixpath.basename(path).startswith("test") for path in self.tests)
            if len(homes) == 1 and all_are_found and (home := homes.pop()).isidentifier():
                return f"{python} -m unittest discover -s {home}"
        return f"{python} -m pytest -q"

    def _is_found_by_unittest(self, path: str) -> bool:
        between = [each for each in upwards(posixpath.dirname(path)) if len(each) > len(self.folder)]
        in_packages = all(self.project.has(f"{each}/__init__.py") for each in between)
        return in_packages and posixpath.basename(path).startswith("test")

    def _runners_in_ci(self) -> list[str]:
        """Empty if CI has none, or has one whose tests depend on a value that is not known here."""
        direct = (step for _, step in self.tested_by if _runs_tests(step, self.project))
        reader = PytestSteps(self.project, self.folder)
        steps = list(map(reader.without_reporting, direct))
        if not all(step.is_literal for step in steps):
            return []
        whole_suite = [step for step in steps if step.words[1:] in ((), ("test",))][:1]
        covered = [step.assignments() for step in whole_suite]
        further = [step for step in steps if step.assignments() not in covered or reader.may_add_tests(step)]
        return list(dict.fromkeys(map(self._command, [*whole_suite, *further])))

    def _command(self, step: Step) -> str:
        words = ("pytest", "-q", *step.words[1:]) if step.program == "pytest" else step.words
        module = "" if step.program.endswith(".py") else "-m "
        return f"{step.assignments()}{self._venv.python} {module}{shlex.join(words)}"

    def _path_for_scripts(self) -> str:
        """Tests may start the package's own programs by name, as they can in an activated environment."""
        declared = table(self._pyproject, "project", "scripts") or "console_scripts" in self._text("setup.py")
        declared = declared or table(self._pyproject, "tool", "poetry", "scripts")
        starts_programs = re.compile(r"\b(subprocess|pexpect|os\.system)\b")
        files = [*self.tests, *self.project.named("conftest.py")] if declared and self._venv.programs else []
        if any(starts_programs.search(self.project.text(path)) for path in files):
            return f'PATH="{posixpath.join("$PWD", self._venv.programs or "")}:$PATH" '
        return ""

    # The other steps of the job that runs the tests.

    def _before_tests(self) -> Iterator[Step]:
        steps = (step for job, tests in self.tested_by for step in job.before(tests))
        return (step for step in steps if step.is_literal and step.runs_in(self.folder))

    def _migrations(self) -> Iterator[tuple[Step, str]]:
        for step in self._before_tests():
            if any(step.starts_with(*words) for words in _MIGRATIONS):
                yield step, in_folder(self.folder, self._command(step))

    def _checks_of_migrations(self) -> list[str]:
        """Django's tests can pass although a model has changed and its migration is missing."""
        steps = (step for job, _ in self.tested_by for step in job.steps if step.runs_in(self.folder))
        checks = (s for s in steps if s.starts_with("manage.py", "makemigrations") and "--check" in s.words)
        return [self._command(step) for step in checks if step.is_literal][:1]

    def _generators(self) -> list[Build]:
        """What they have left in the user's checkout may be from either side of the change."""
        commands = (self._command(step) for step in self._before_tests() if self._generates(step))
        return list(map(Build, dict.fromkeys(commands)))

    def _generates(self, step: Step) -> bool:
        if step.program == "grpc_tools.protoc":
            return True
        if step.program == "cython":
            return bool(self.project.setup or not self._venv.prefix or self._venv.has_module("Cython"))
        if not (step.program.endswith(".py") and self._has(posixpath.normpath(step.words[0]))):
            return False
        if step.program != "manage.py":
            return bool(GENERATES.search(step.words[0]))
        if step.starts_with("manage.py", "compilemessages"):
            return not self.project.lacks_program("msgfmt")
        return any(name in _DJANGO_BUILDS or GENERATES.search(name) for name in step.words[1:2])

    # The installation.

    def _has_a_lock_file(self) -> bool:
        return self.project.nearest(self.folder, "uv.lock") is not None or self._has("poetry.lock")

    def _requirement_files(self) -> list[str]:
        names = (path.removeprefix(self.folder).lstrip("/") for path in self.project.files_in(self.folder))
        usual = r"((dev|test)[-_])?requirements([-_./](dev|tests?|testing|base|local))?\.txt"
        return sorted((name for name in names if re.fullmatch(usual, name)), key=len)

    def _installs_in_ci(self, *words: str) -> list[Step]:
        before = steps_before_tests(self.tested_by)
        return [step for step in before if step.starts_with(*words) and step.runs_in(self.folder)]

    def _setup(self) -> Iterator[str]:
        tool = build_tool(self.project, self.folder)
        if self.project.nearest(self.folder, "uv.lock") is not None or self._installs_in_ci("uv", "sync"):
            commands = [self._as_in_ci("uv", "sync"), *([f"uv pip install {tool}"] if tool else [])]
        elif self._has("poetry.lock") or table(self._pyproject, "tool", "poetry"):
            install = self._as_in_ci("poetry", "install")
            commands = [install + " --no-root" * ("--no-root" not in install and self._lacks_its_package())]
            commands += [f"poetry run pip install {tool}"] if tool else []
        else:
            commands = list(self._setup_with_pip([tool] if tool else []))
        yield from (in_folder(self.folder, command) for command in commands)

    def _lacks_its_package(self) -> bool:
        """Poetry 1 installed the dependencies of such an application, and Poetry 2 fails."""
        poetry = table(self._pyproject, "tool", "poetry")
        if "name" not in poetry or "packages" in poetry or "package-mode" in poetry:
            return False
        module = normalized(self._name).replace("-", "_")
        own = re.compile(rf"(?i)(src/)?{re.escape(module)}(/.*|\.py)")
        paths = (path.removeprefix(self.folder).lstrip("/") for path in self.project.files_in(self.folder))
        return not any(map(own.fullmatch, paths))

    def _as_in_ci(self, *words: str) -> str:
        """CI's command, without the options whose value only CI knows."""
        if not (steps := self._installs_in_ci(*words)):
            extra = self._extra_for_tests()
            return shlex.join([*words, *([_EXTRA_OPTIONS[words[0]], extra] if extra else [])])
        kept: list[str] = []
        for word in steps[0].words:
            if "$" not in word and "`" not in word:
                kept.append(word)
            elif not word.startswith("-") and kept and _INSTALL_OPTIONS_WITH_A_VALUE.fullmatch(kept[-1]):
                kept.pop()
        return shlex.join(kept)

    def _extra_for_tests(self) -> str | None:
        offered = table(self._pyproject, "project", "optional-dependencies")
        return next((name for name in ("test", "tests", "testing", "dev") if name in offered), None)

    def _setup_with_pip(self, tools: list[str]) -> Iterator[str]:
        arguments = [*self._pip_arguments_in_ci()] or [*self._usual_pip_arguments()]
        if not arguments:
            return
        needs_pytest = "pytest" in " ".join(self._runners_in_ci() or [self._usual_runner()])
        tools = [name for name in (*tools, *["pytest"] * needs_pytest) if name not in arguments]
        venv = (self._venv.programs or ".venv/bin").removesuffix("/bin")
        yield f"test -d {venv} || python3 -m venv {venv}"
        # An environment that uv made has no pip.
        by_uv = self._venv.programs and not self._venv.has_module("pip") and shutil.which("uv")
        pip = f"uv pip install --python {venv}" if by_uv else f"{venv}/bin/python -m pip install"
        yield f"{pip} {shlex.join([*arguments, *tools])}"

    def _pip_arguments_in_ci(self) -> Iterator[str]:
        spellings = (("pip", "install"), ("pip3", "install"), ("uv", "pip", "install"))
        for step in (step for words in spellings for step in self._installs_in_ci(*words)):
            words = step.words[step.words.index("install") :]
            for before, word in pairwise(words):
                if "$" in word or word.startswith("-") or word in ("pip", "wheel"):
                    continue
                if before in ("-r", "--requirement", "-c", "--constraint"):
                    yield from (before, word) if self.project.has(resolve(self.folder, word)) else ()
                elif word.startswith("."):
                    yield from ("-e", word)  # A copy would not follow the change.
                elif before == "--group":
                    yield from (before, word)
                elif not before.startswith("-") or before in ("-U", "--upgrade", "-q", "--system", "--user"):
                    yield word

    def _usual_pip_arguments(self) -> Iterator[str]:
        for name in self._requirement_files():
            yield from ("-r", name)
        if self._has("setup.py") or table(self._pyproject, "project"):
            extra = self._extra_for_tests()
            yield from ("-e", f".[{extra}]" if extra else ".")
