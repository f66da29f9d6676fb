"""JavaScript and TypeScript packages, alone or in a workspace."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from engine.environment.discovery.ci import Job, steps_before_tests
from engine.environment.discovery.package import GENERATES, Build, Package, is_product, language, own_files
from engine.environment.discovery.project import Project, Table, resolve, strings, table, upwards
from engine.environment.discovery.servers import through_a_task_runner
from engine.environment.discovery.shell import Step, in_folder
from engine.files.entries import is_within, join

NODE = language(
    r".*\.([cm]?[jt]sx?|vue|svelte)|package(-lock)?\.json|tsconfig.*\.json|pnpm-.*\.yaml|(yarn|bun)\.lockb?",
    r"node|npm|npx|pnpm|yarn|bunx?|vitest|jest|mocha|ava|tape?|turbo",
)

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_MANAGERS = frozenset(_LOCK_FILES.values())
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies")
_BUILD_SCRIPTS = ("build", "compile")
_COMPILES = re.compile(r"\b(tsc(?!.*--noEmit)|tshy|tsup|babel|rollup|esbuild)\b")
_USUAL_OUTPUTS = ("dist", "build", "lib", "out")
_TEST_FILE = re.compile(r"((^|/)(tests?|__tests__|spec)/.*|[.-](test|spec)|(^|/)test)\.[cm]?[jt]sx?$")
_TEST_SCRIPT = re.compile(r"(ci[:-])?(tests?|coverage)([:_-](?!(es)?lint|format|prettier|style).*)?")
_RUNNER = re.compile(
    r"((npx|bunx|yarn|pnpm( exec)?) |\S*/)(?P<name>jest|vitest|mocha|ava|tap)\b|node .*--test\b"
)
_NO_PLAIN_RUN = re.compile(r" (-u\b|--(update|changed|onlyChanged|shard|watch|version|help|clearCache|list))")
_MIGRATION_SCRIPT = re.compile(
    r"(.*:)?(migrat(e|ions?)|db:(push|setup)|setup[:-]?db)(:(up|run|deploy|latest|test))?"
)
_CALLS_A_RUNNER = re.compile(
    r"(?m)(^|[;&|] *|\b(npx|nyc|c8|yarn|else|then) +|=\S* +|\.bin/)(jest|vitest|mocha|ava|tap)(?![\w.:/-])"
    r"|\bnode .*--test\b"
)
_PASSES_ARGUMENTS = re.compile(r" -- (?!--coverage$)")
_TESTS_IN_PASSING = re.compile(r"publish|release|deploy|pack|prepare|version|build|bench|watch|update|lint")
_DELEGATES = re.compile(
    r"--workspaces?\b|\bnpm\b.* -ws?\b|\b(pnpm|bun)\b.* (-r|--recursive|--filter|-F|-C)\b|--prefix|--cwd"
    r"|\byarn workspaces?\b|\b(turbo|lerna|nx)\b|(^|&& |\()cd "
)
# As in "../dist/a.js" or join(root, "dist"). The bare word "build" is more often something else.
_AS_A_PATH = r"""[.}}]/{folder}["'`/]|["'`]{folder}/|\b(join|resolve)\(.*["'`]{folder}["'`]"""
_BROWSER = re.compile(r"\b(playwright|cypress|karma|wdio|nightwatch|testcafe)\b")
_IMPORTS_A_BROWSER = re.compile(
    r"""(from|require\(|import\()\s*["'](puppeteer|playwright|selenium-webdriver)"""
)


def find_packages(project: Project, jobs: Sequence[Job]) -> Iterator[Package]:
    every = [_Package(project, folder, jobs) for folder in project.folders_with("package.json")]
    packages = [each for each in every if each.manifest and each.counts()]
    folders = [each.folder for each in packages]
    by_name = {each.name: each for each in packages if each.name}
    test_files = [path for path in project.paths if _TEST_FILE.search(path)]
    tests = {each.folder: own_files(test_files, each.folder, folders) for each in packages}
    tested = [each for each in packages if each.test_scripts or each.test_text]
    for package in list(tested):
        members = [each for each in tested if each is not package and is_within(each.folder, package.folder)]
        if members and _DELEGATES.search(package.test_text) and not tests[package.folder]:
            tested.remove(package)  # It only runs the members' scripts, and fewer of those may do.
        elif package.workspaces and not tests[package.folder] and not _DELEGATES.search(package.test_text):
            tested = [each for each in tested if each not in members]  # One runner finds all their tests.
    for package in packages:
        below = [each for each in packages if each not in tested and is_within(each.folder, package.folder)]
        yield package.describe(by_name, tests[package.folder], below, is_tested=package in tested)


@dataclass(frozen=True, eq=False)
class _Package:
    project: Project
    folder: str
    jobs: Sequence[Job]

    def describe(
        self,
        by_name: dict[str, "_Package"],
        tests: list[str],
        below: list["_Package"],
        *,
        is_tested: bool,
    ) -> Package:
        """`below` are the packages in its folder that have no test command of their own."""
        used = [each for user in (*below, self) for each in user.uses(by_name, set())]
        built = [each for each in dict.fromkeys(used) if each.is_imported_from_its_build()]
        built += [self] if self not in built and self._tests_need_the_build(tests) else []
        scripts = self.test_scripts if is_tested else []
        direct = self._direct_tests if is_tested else []
        generators = [Build(self.command(name)) for name in self._before_tests if GENERATES.search(name)]
        builds = [
            Build(
                each.command(each.build_script),
                is_part_of_verify=each is self and self.build_script in self._scripts_behind(scripts),
            )
            for each in built
            if each.build_script
        ]
        return Package(
            folder=self.folder,
            language=NODE,
            source=self._tested_by[0][0].source if self._tested_by else join(self.folder, "package.json"),
            verify=(*map(self.command, scripts), *(in_folder(self.folder, each) for each in direct)),
            build=(*generators, *builds),
            setup=(self._install(),),
            migrate=tuple(
                (step, self.command(name))
                for name, step in self._before_tests.items()
                if _MIGRATION_SCRIPT.fullmatch(name) and not self._is_a_test_script(name)
            ),
            name=self.name,
            needs=frozenset(self.needs),
            tested_by=self._tested_by,
            installed=not self.needs or self._has_modules(),
            needs_browser=bool(_BROWSER.search(self.test_text)),
            browser_tests=tuple(self.command(name) for name in self._browser_scripts if name not in scripts),
        )

    @cached_property
    def manifest(self) -> Table:
        return self.project.json(join(self.folder, "package.json"))

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @cached_property
    def needs(self) -> list[str]:
        return [name for key in _DEPENDENCY_KEYS for name in table(self.manifest, key)]

    @cached_property
    def _scripts(self) -> dict[str, str]:
        return {name: str(text) for name, text in table(self.manifest, "scripts").items()}

    @cached_property
    def workspaces(self) -> list[str]:
        listed = self.manifest.get("workspaces")
        of_pnpm = self.project.yaml(join(self.folder, "pnpm-workspace.yaml")).get("packages")
        return strings([table(listed).get("packages") or listed, of_pnpm])

    @cached_property
    def _root(self) -> "_Package":
        """The workspace that it is a member of, or else the package itself."""
        for folder in upwards(self.folder)[1:]:
            above = _Package(self.project, folder, self.jobs)
            if any(fnmatchcase(self.folder, resolve(folder, glob)) for glob in above.workspaces):
                return above
        return self

    def counts(self) -> bool:
        named_in_ci = any(step.folder == self.folder for _, step in self._tested_by)
        return is_product(self.folder) or named_in_ci

    def uses(self, by_name: dict[str, "_Package"], seen: set[str]) -> Iterator["_Package"]:
        """The project's packages that it depends on, each after those that it needs in turn."""
        seen.add(self.name)
        for name in self.needs:
            if name in by_name and name not in seen:
                yield from by_name[name].uses(by_name, seen)
                yield by_name[name]

    # The package manager.

    @cached_property
    def _manager(self) -> str:
        root = self._root
        declared = str(root.manifest.get("packageManager", "")).partition("@")[0]
        locked = (tool for name, tool in _LOCK_FILES.items() if self.project.has(join(root.folder, name)))
        return declared if declared in _MANAGERS else next(locked, "npm")

    def _has_modules(self) -> bool:
        places = {
            join(each.folder, name) for each in (self, self._root) for name in ("node_modules", ".pnp.cjs")
        }
        return any(map(self.project.installed, places))

    def command(self, script: str) -> str:
        # Once the packages are installed, npm can run the scripts of any manager's project.
        manager = (
            "npm" if self.project.lacks_program(self._manager) and self._has_modules() else self._manager
        )
        run = "test" if script == "test" and manager != "bun" else f"run {shlex.quote(script)}"
        return in_folder(self.folder, f"{manager} {run}")

    def _install(self) -> str:
        folder = self._root.folder
        is_locked = any(self.project.has(join(folder, name)) for name in _LOCK_FILES)
        if self._manager == "npm":
            return in_folder(folder, "npm ci" if is_locked else "npm install --no-package-lock")
        frozen = " --immutable" if self.project.has(join(folder, ".yarnrc.yml")) else " --frozen-lockfile"
        return in_folder(folder, f"{self._manager} install{frozen if is_locked else ''}")

    # The tests.

    def _script_run_by(self, step: Step) -> str | None:
        if step.program not in _MANAGERS or not step.runs_in(self.folder):
            return None
        words = [word for word in step.words[1:] if not word.startswith("-")]
        name = next((word for word in words if word not in ("run", "run-script")), None)
        return name if name in self._scripts else None

    @cached_property
    def _tested_by(self) -> tuple[tuple[Job, Step], ...]:
        steps = [(job, step) for job in self.jobs for step in job.steps]
        found = [(job, step) for job, step in steps if self._runs_tests(step)]
        found = found or list(through_a_task_runner(self.project, self.jobs))
        return tuple((job, step) for job, step in found if step.runs_in(self.folder))

    def _runs_tests(self, step: Step) -> bool:
        if script := self._script_run_by(step):
            return self._is_a_test_script(script)
        return step.runs_in(self.folder) and bool(_RUNNER.match(" ".join(step.words)))

    def _is_a_test_script(self, name: str) -> bool:
        """By its name, or else by what it runs."""
        text = self._text_of([name])
        calls_a_runner = bool(_CALLS_A_RUNNER.search(text))
        if _TEST_SCRIPT.fullmatch(name):
            return calls_a_runner or not _MIGRATION_SCRIPT.fullmatch(name)
        is_no_plain_run = _TESTS_IN_PASSING.search(name) or _NO_PLAIN_RUN.search(text) or " bench" in text
        return calls_a_runner and not is_no_plain_run

    @cached_property
    def _plain_runs(self) -> list[Step]:
        """CI's test steps that can be run here as they are written."""
        steps = (step for _, step in self._tested_by if step.folder == self.folder and self._runs_tests(step))
        usable = (step for step in steps if "$" not in step.text and not _NO_PLAIN_RUN.search(step.text))
        return [step for step in usable if not self._drives_a_browser(step.text)]

    @cached_property
    def _direct_tests(self) -> list[str]:
        """CI's commands that may run tests which no script does."""
        return list(dict.fromkeys(step.text for step in self._plain_runs if self._may_add_tests(step)))

    def _may_add_tests(self, step: Step) -> bool:
        if script := self._script_run_by(step):
            return script not in self._browser_scripts and self._names_files(step)
        runner = _RUNNER.match(" ".join(step.words))
        is_in_a_script = runner and (runner["name"] or "--test") in self._text_of(self.test_scripts)
        return not is_in_a_script or self._names_files(step)

    def _names_files(self, step: Step) -> bool:
        script = self._script_run_by(step)
        arguments = (word for word in step.words[1:] if word != script and not word.startswith("-"))
        return any("*" in word or self.project.has(resolve(self.folder, word)) for word in arguments)

    @cached_property
    def _before_tests(self) -> dict[str, Step]:
        """The scripts that CI runs before the tests, each with its step."""
        steps = steps_before_tests(self._tested_by)
        return {name: step for step in steps if (name := self._script_run_by(step))}

    @cached_property
    def test_scripts(self) -> list[str]:
        """Those that CI runs, apart from any that another of them runs anyway. Otherwise `test`."""
        plain = [name for name in self._scripts_of_ci if name not in self._browser_scripts]
        # The script that `npm init` writes only fails.
        has_default = "no test specified" not in self._scripts.get("test", "no test specified")
        if has_default and plain and not any(map(_TEST_SCRIPT.fullmatch, plain)):
            plain.insert(0, "test")  # CI may run it in a way that we miss.
        whole = [name for name in plain if not _PASSES_ARGUMENTS.search(self._scripts[name])]
        names = [a for a in plain if not any(a in self._scripts_behind([b]) for b in whole if b != a)]
        if names or any(not (self._script_run_by(s) or self._names_files(s)) for s in self._plain_runs):
            return names  # With none, CI calls the runner itself for the whole suite.
        return ["test"] if has_default else self._scripts_of_ci

    @cached_property
    def _scripts_of_ci(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self._script_run_by(step) for _, step in self._tested_by))))

    @cached_property
    def _browser_scripts(self) -> list[str]:
        return [name for name in self._scripts_of_ci if self._drives_a_browser(self._text_of([name]))]

    def _drives_a_browser(self, commands: str) -> bool:
        """Either through a test tool that they call, or through a file that they name."""
        files = (resolve(self.folder, path) for path in re.findall(r"[\w./-]+\.[cm]?[jt]s\b", commands))
        return bool(_BROWSER.search(commands)) or any(
            _IMPORTS_A_BROWSER.search(self.project.text(path)) for path in files
        )

    def _scripts_behind(self, names: Sequence[str]) -> list[str]:
        """These scripts, and all that they run in turn."""
        found = list(names)
        for name in found:
            text = self._scripts[name]
            runs_scripts = re.search(r"\b(npm|pnpm|yarn|bun|run-[sp]|concurrently|node --run)\b", text)
            words = re.findall(r"[\w:.*-]+", text.replace("npm:", "")) if runs_scripts else []
            for pattern in (f"pre{name}", f"post{name}", *(word for word in words if word.strip("*"))):
                found += [each for each in self._scripts if fnmatchcase(each, pattern) and each not in found]
        return found

    def _text_of(self, names: Sequence[str]) -> str:
        return "\n".join(self._scripts[name] for name in self._scripts_behind(names))

    @cached_property
    def test_text(self) -> str:
        return "\n".join([self._text_of(self.test_scripts), *self._direct_tests]).strip()

    # The build.

    @cached_property
    def build_script(self) -> str:
        if named := next((name for name in _BUILD_SCRIPTS if name in self._scripts), None):
            return named
        # Otherwise it is one that compiles, and that CI or an installation runs before the tests.
        candidates = (name for name in (*self._before_tests, "prepare") if name in self._scripts)
        return next((name for name in candidates if _COMPILES.search(self._text_of([name]))), "")

    @cached_property
    def _built_entry_points(self) -> list[str]:
        """The files that the manifest offers to importers, but that are not in the repository."""
        offered = strings([self.manifest.get(key) for key in ("main", "module", "exports", "bin")])
        paths = (
            resolve(self.folder, each.partition("*")[0]) for each in offered if not each.endswith(".d.ts")
        )
        return [path for path in paths if not (self.project.has(path) or self.project.has(f"{path}.js"))]

    def is_imported_from_its_build(self) -> bool:
        return bool(self._built_entry_points)

    def _tests_need_the_build(self, tests: list[str]) -> bool:
        """Many test runners compile the source themselves, and then a build would only cost time."""
        if not self.build_script:
            return False
        return self.build_script in self._before_tests or self._tests_load_the_build(tests)

    def _tests_load_the_build(self, tests: list[str]) -> bool:
        entry_points = [path.removeprefix(self.folder).lstrip("/") for path in self._built_entry_points]
        outputs = {*_USUAL_OUTPUTS, *(path.partition("/")[0] for path in entry_points)}
        outputs = {name for name in outputs if name and not self.project.has(join(self.folder, name))}
        mentions = [_AS_A_PATH.format(folder=re.escape(name)) for name in outputs]
        if entry_points:  # Importing the package itself, by its name or as a folder, leads to them too.
            mentions.append(
                rf"""(from|require\(|import\()\s*["'](\.|(\.\./?)+|{re.escape(self.name)})/?["']"""
            )
        if not mentions:
            return False
        if any(re.search(rf"(^|[\s/'\"]){re.escape(name)}/", self.test_text) for name in outputs):
            return True
        texts = [self.project.text(path) for path in tests]
        # A test may start a program of the package, whose one line imports the build.
        for program in strings(self.manifest.get("bin")):
            if any(posixpath.basename(program) in text for text in texts):
                texts.append(self.project.text(resolve(self.folder, program)))
        loads = re.compile("|".join(mentions))
        return any(map(loads.search, texts))
