"""Projects whose own tool builds them as part of testing them, such as Go's and Rust's."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from engine.environment.discovery.ci import Job
from engine.environment.discovery.package import Language, Package, is_product, language
from engine.environment.discovery.project import Project
from engine.environment.discovery.shell import Step, in_folder
from engine.files.entries import is_within, join

_GO = language(r".*\.go|go\.(mod|sum|work)", "go|gotestsum")
_RUST = language(r".*\.rs|Cargo\.(toml|lock)", "cargo")
_JVM = language(r".*\.(java|kts?|scala|groovy|gradle)|pom\.xml", "mvnw?|gradlew?")
_DOTNET = language(r".*\.(cs|fs|sln|csproj)", "dotnet")
_ANY = language(r"(?!)", "make|just")

# The file that marks a package, the commands that test and install it, and its language.
# Where a folder has two files of one language, the first decides.
_TOOLS: tuple[tuple[str, str, str | None, Language], ...] = (
    ("Cargo.toml", "cargo test", "cargo fetch", _RUST),
    ("go.mod", "go test ./...", "go mod download", _GO),
    ("mvnw", "./mvnw -q test", "./mvnw -q dependency:go-offline", _JVM),
    ("pom.xml", "mvn -q test", "mvn -q dependency:go-offline", _JVM),
    ("gradlew", "./gradlew test", None, _JVM),
    ("build.gradle*", "gradle test", None, _JVM),
    ("mix.exs", "mix test", "mix deps.get", language(r".*\.exs?|mix\.lock", "mix")),
    ("Package.swift", "swift test", "swift package resolve", language(r".*\.swift", "swift")),
    ("*.sln", "dotnet test", "dotnet restore", _DOTNET),
    ("*.csproj", "dotnet test", "dotnet restore", _DOTNET),
    (".rspec", "bundle exec rspec", "bundle install", language(r".*\.rb|Gemfile.*", "bundle|rspec|rake")),
    ("phpunit.xml*", "vendor/bin/phpunit", "composer install", language(r".*\.php|composer\..*", "phpunit")),
    ("deno.json*", "deno test", "deno install", language(r".*\.[jt]sx?|deno\..*", "deno")),
)


def find_packages(project: Project, jobs: Sequence[Job]) -> Iterator[Package]:
    found: list[tuple[str, Language]] = []
    for marker, command, install, written_in in _TOOLS:
        for path in sorted(project.named(marker), key=len):
            folder = path.rpartition("/")[0]
            # The outermost manifest stands for those below it. Only a Go module leaves out nested ones.
            is_member = any(is_within(folder, other) for other, its in found if its is written_in)
            if not is_product(folder) or (is_member and written_in is not _GO):
                continue
            found.append((folder, written_in))
            text = project.text(path)
            whole = " --workspace" if written_in is _RUST and "[workspace]" in text else ""
            module = re.search(r"(?m)^module\s+(\S+)", text) if written_in is _GO else None
            needs = frozenset(re.findall(r"(\S+) v\d", text)) if module else frozenset()
            needs_nothing = module and (not needs or project.has(join(folder, "vendor")))
            tested_by = _tested_by(jobs, folder, written_in)
            commands = _as_in_ci(command + whole, [step for _, step in tested_by])
            yield Package(
                folder=folder,
                language=written_in,
                source=path,
                verify=tuple(in_folder(folder, each) for each in commands),
                setup=(in_folder(folder, install),) if install and not needs_nothing else (),
                name=module[1] if module else "",
                needs=needs,
                tested_by=tested_by,
            )


def _as_in_ci(usual: str, steps: Sequence[Step]) -> list[str]:
    """Go's build tags and Cargo's features decide which tests exist, so CI's are kept."""
    if usual.startswith("go "):
        tests = [step for step in steps if step.starts_with("go", "test") or step.program == "gotestsum"]
        of_ci = [_go_test(step) for step in tests if "-c" not in step.words]  # That only compiles them.
        has_every_package = any(command.endswith(" ./...") for command in of_ci)
        return list(dict.fromkeys(of_ci if has_every_package else [usual, *of_ci]))
    if usual.startswith("cargo "):
        tests = [step for step in steps if step.words[1:2] in (("test",), ("nextest",))]
        features = list(map(_features, tests))
        widest = max(features, key=lambda options: ("--all-features" in options, len(options)), default=[])
        chosen = [options for options in ([], widest) if options in features] or [[]]
        return list(dict.fromkeys(" ".join([usual, *map(shlex.quote, options)]) for options in chosen))
    return [usual]


def _features(step: Step) -> list[str]:
    """None are taken from a step that is about one member, or that leaves out the default features."""
    if _options(step, "-p=", "--package=", "--manifest-path=", "--no-default-features"):
        return []
    return _options(step, "--all-features", "--features=", "-F=")


def _go_test(step: Step) -> str:
    """`-p 1` keeps packages that share a database from running at once."""
    options = _options(step, "-tags=", "--tags=", "-p=")
    named = [word for word in step.words[1:] if word.startswith("./") and "$" not in word]
    has_tags = any("tags=" in option for option in options)
    folders = [word for word in named if "." not in word.removesuffix("...")[2:]] if has_tags else []
    return shlex.join(["go", "test", *options, *(folders or ["./..."])])


def _options(step: Step, *wanted: str) -> list[str]:
    """Those of the wanted options that the step has. One that takes a value is written with `=`."""
    joined = (
        f"{word}={after}" if f"{word}=" in wanted else word for word, after in pairwise((*step.words, ""))
    )
    return [each for each in joined if each.startswith(wanted) and "$" not in each]


def task_runner(project: Project, jobs: Sequence[Job]) -> Iterator[Package]:
    """The last resort, for a project in which no language's own tests were found."""
    for tool, name in (("make", "Makefile"), ("just", "justfile")):
        for target in ("test", "check"):
            if re.search(rf"^{target} *:(?!=)", project.text(name), re.MULTILINE):
                yield Package("", _ANY, name, (f"{tool} {target}",), tested_by=_tested_by(jobs, "", _ANY))
                return


def _tested_by(jobs: Sequence[Job], folder: str, written_in: Language) -> tuple[tuple[Job, Step], ...]:
    def runs_tests(step: Step) -> bool:
        by_its_tool = written_in.programs.search(step.program) or _ANY.programs.search(step.program)
        return bool(by_its_tool and re.search("test|check|spec|verify|phpunit", " ".join(step.words)))

    return tuple((job, s) for job in jobs for s in job.steps if s.runs_in(folder) and runs_tests(s))
