"""Which tests a CI step asks pytest for."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from engine.environment.discovery.project import Project, resolve
from engine.environment.discovery.shell import Step
from engine.files.entries import is_within, join

# Options that say which tests run, and how they are found. Each takes a value.
_SELECTING = ("-m", "-k", "-c", "-p", "-W", "--ignore", "--deselect", "--ds", "--import-mode", "--rootdir")
_REPORTING = ("--cov", "--cov-config", "--cov-report", "--junitxml", "--junit-xml")
_SETTINGS_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_SETTING = r'(?m)^{}\s*=\s*(\[[^]]*\]|"{{3}}[\s\S]*?"{{3}}|.*(?:\n[ \t]+.*)*)'
_DESELECTS = re.compile(r"""(?<![\w-])(-[mk][ ="']|--ignore|--deselect)""")


@dataclass(frozen=True)
class PytestSteps:
    """Reads the steps that run in one folder of a project."""

    project: Project
    folder: str

    def without_reporting(self, step: Step) -> Step:
        """Keeps what says which tests run. Other options may need a plugin that only CI installs."""
        if step.program not in ("pytest", "py.test"):
            return step
        kept = ["pytest"]
        for before, word in pairwise(step.words):
            option = word.partition("=")[0]
            if word.startswith("-"):
                selects = option in _SELECTING or option.startswith(("--doctest", "--pyargs"))
                keep = selects or self._is_own(option)
            elif before.startswith("-") and before == kept[-1]:
                keep = True
            else:
                is_path = self.project.has(resolve(self.folder, word.partition("::")[0]))
                may_be_path = "$" in word and not before.startswith("--")
                keep = (is_path or may_be_path) and before not in _REPORTING
            kept += [word] * keep
        return replace(step, words=tuple(kept))

    def may_add_tests(self, step: Step) -> bool:
        """Whether it can run tests that a bare `pytest` leaves out, such as the slow ones."""
        if step.program != "pytest" or len(step.words) == 1:
            return False
        options = {word.partition("=")[0] for word in step.words if word.startswith("-")}
        if "-c" in options or any(self._is_own(each) or each.startswith("--doctest") for each in options):
            return True
        if _DESELECTS.search(self._setting("addopts")):
            return True
        paths = [word.partition("::")[0] for word in step.words[1:]]
        return any(self._is_passed_over(resolve("", path)) for path in paths)

    def _is_passed_over(self, path: str) -> bool:
        """Whether a bare `pytest` does not look in this file or folder."""
        if not self.project.has(join(self.folder, path)):
            return False
        searched = [resolve("", each) for each in self._names_in("testpaths")] or [""]
        is_searched = any(is_within(path, folder) for folder in searched)
        return not is_searched or any(name in path for name in self._names_in("norecursedirs"))

    def _is_own(self, option: str) -> bool:
        """Whether one of the project's conftest.py files adds this option."""
        return option.startswith("--") and bool(re.search(f"[\"']{re.escape(option)}[\"']", self._conftests))

    @cached_property
    def _conftests(self) -> str:
        return "".join(map(self.project.text, self.project.named("conftest.py")))

    def _setting(self, name: str) -> str:
        """As it is written, in TOML or in an INI file."""
        texts = (self.project.text(join(self.folder, file)) for file in _SETTINGS_FILES)
        return " ".join(value for text in texts for value in re.findall(_SETTING.format(name), text))

    def _names_in(self, setting: str) -> list[str]:
        return re.findall(r"[\w./-]+", self._setting(setting))
