"""A folder that is installed, built and tested as one."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from engine.environment.discovery.ci import Job
from engine.environment.discovery.shell import Step
from engine.files.entries import is_within

# A manifest in such a folder belongs to a sample or to someone else's code, unless CI tests it.
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|samples?|demos?|templates?|playgrounds?|bench(marks?)?|tests?|__tests__"
    r"|spec|(__)?fixtures?(__)?|testdata|vendor|third[_-]party|node_modules|site-packages)(/|$)"
)


GENERATES = re.compile(r"^(?!.*\bdocs?\b).*(?<![a-z])(gen|generate|codegen|protoc)(?![a-z])")
"""In the name of a script that writes source code, which the tests then import."""


@dataclass(frozen=True)
class Language:
    files: re.Pattern[str]
    """The names of its source files, manifests and lock files."""
    programs: re.Pattern[str]
    """The programs by which a command shows that it runs this language's tests."""

    def has_file(self, path: str) -> bool:
        return bool(self.files.fullmatch(posixpath.basename(path)))


def language(files: str, programs: str) -> Language:
    return Language(re.compile(files), re.compile(rf"(?<![\w.-])({programs})(?![\w-])"))


@dataclass(frozen=True)
class Build:
    command: str
    inputs: re.Pattern[str] | None = None
    """If set, the user's own build is good enough for a change that has no path which matches."""
    is_part_of_verify: bool = False
    """The package's own test command runs it anyway."""


@dataclass(frozen=True)
class Package:
    """Its commands are written to run from the project's root."""

    folder: str
    language: Language
    source: str
    """The file that says how it is tested."""
    verify: tuple[str, ...] = ()
    """Empty for a package that has no tests of its own."""
    build: tuple[Build, ...] = ()
    """What must be built for its tests, in order, the packages that it uses included."""
    setup: tuple[str, ...] = ()
    migrate: tuple[tuple[Step, str], ...] = ()
    """The steps in which CI runs its migrations before the tests, each with the command that does so here."""
    name: str = ""
    needs: frozenset[str] = frozenset()
    """The names of its dependencies, some of which may be packages of this project."""
    tested_by: tuple[tuple[Job, Step], ...] = ()
    installed: bool = True
    """False if its dependencies are known to be missing."""
    needs_browser: bool = False
    browser_tests: tuple[str, ...] = ()
    """CI's commands that drive a browser, and that `verify` leaves out."""
    has_manifest: bool = True
    """False for a few test files that no manifest declares. They test only code of their own language."""
    shadowed_source: str | None = None
    """The folder with its Python source, if an installed copy would be imported in place of that."""

    @property
    def ready(self) -> bool:
        return self.installed and not self.needs_browser


def is_product(folder: str) -> bool:
    return not _NOT_THE_PRODUCT.search(folder)


def own_files(paths: Iterable[str], folder: str, packages: Iterable[str]) -> list[str]:
    """The paths that lie in `folder`, and in no package below it."""
    below = [other for other in packages if other != folder and is_within(other, folder)]
    return [path for path in paths if is_within(path, folder) and not any(is_within(path, b) for b in below)]
