"""Asking the runners of one call's commands for their results, and gathering them after each command."""

import compileall
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from engine.core.blanking import blank
from engine.core.code.results import MESSAGE_CHARACTERS, NO_REPORT, Report, Test
from engine.core.frozen import digest
from engine.core.proof.reach import Reach
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.files.entries import remove
from engine.runners import batches, cargo, go, junit, node, python, records, tap
from engine.runners.asking import Asking
from engine.runners.files import NAMED, ReportFiles
from engine.runners.notes import Notes
from engine.runners.protocol import Runner
from engine.runners.reading import Flaw, Project, Reader, Unfinished
from engine.runners.tally import Tally

RUNNERS: tuple[Runner, ...] = (python, node, go, cargo, junit)
SHIMS = {program: script for runner in RUNNERS for program, script in runner.SHIMS.items()}
MOST_TESTS = 500_000
ID_CHARACTERS = 500

_BY_TOOL = {tool: runner for runner in RUNNERS for tool in runner.TOOLS}
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-f]{6,}")
_TEMPORARY = re.compile(r"(?<=/tmp/)(?:tmp\w{8}|pytest-of-[^/]+/pytest-\d+|[\w.-]+-[A-Za-z0-9]{6})\b")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Collector:
    def __init__(
        self,
        folder: Path,
        seen_at: Path,
        project: Project,
        files: ReportFiles,
        *,
        request: TestRequest = EVERYTHING,
        secrets: Sequence[str] = (),
        built: Sequence[Path] = (),
    ) -> None:
        """`folder` is an empty one of ours, which commands see at `seen_at`. They write only to `written`."""
        self._project, self.files, self._secrets = project, files, secrets
        self.plugins, self.written = folder / "plugins", folder / "written"
        self._asking = Asking(request, project, self.plugins, seen_at / "plugins", seen_at / "written", built)
        self._commands: list[str] = []
        # An id is met twice, in the results and in the notes on reach, and a file once for each of its tests.
        self._stable, self._clean_file = cache(self._stable_id), cache(self._clean)
        self.written.mkdir(parents=True)
        shutil.copytree(_compiled_plugins(), self.plugins)
        self._asking.write("request.json", records.request_for_plugins(request, project))
        if request.stop_at_failure:
            self._asking.write("stop-at-failure", "")  # For the shims, which cannot read JSON.

    def environment(self, env: Mapping[str, str], installed: Iterable[str]) -> dict[str, str]:
        """`env`, with what asks the runners. A shim of what is not `installed` would mislead `command -v`."""
        plugins = self._asking.plugins_seen_at
        preload = node.preload(plugins)
        (self.plugins / "bin").mkdir(exist_ok=True)
        for program in installed:
            shim = self.plugins / "bin" / program
            shim.write_text(
                f"#!/bin/sh\nplugins={shlex.quote(str(plugins))} preload={shlex.quote(preload)}\n"
                f'. "$plugins/shims/common.sh"\n. "$plugins/shims/{SHIMS[program]}.sh"\n',
                encoding="utf-8",
            )
            shim.chmod(0o755)
        return {
            **env,
            **{name: value for runner in RUNNERS for name, value in runner.ask(self._asking, env).items()},
            "PROBE_ENGINE_PLUGINS": str(plugins),
            "PROBE_ENGINE_REPORTS": str(self._asking.written_seen_at),
            "PATH": f"{plugins}/bin{os.pathsep}{env['PATH']}",
        }

    def feed(self, tally: Tally) -> None:
        tally.follow(self.written, self._project)

    def command(self, given: str) -> str:
        """The command to run in place of `given`."""
        self._commands.append(python.keeping_plugins(given, self._asking))
        return self._commands[-1]

    def collect(self, *, timed_out: bool) -> Report | None:
        """What the last command's runners said. None if there were none, and no report was required."""
        left = sorted(self.written.iterdir())
        try:
            return self._report(left, ["it ran out of time"] if timed_out else [])
        finally:
            for path in left:
                remove(path)

    def _report(self, left: Sequence[Path], flaws: list[str]) -> Report | None:
        sources = [(p.suffix[1:], p.suffix[1:], p) for p in left if p.suffix[1:] in _BY_TOOL]
        flaws += [f"{name} was cut short" for name, _, path in sources if path.with_suffix("") in left]
        fresh = self.files.fresh()
        sources += [(runner, path, self.files.root / path) for path, runner in fresh.items()]
        if self.files.required and NAMED not in fresh.values():
            flaws.append(NO_REPORT)
        elif not sources:
            return None
        unfinished: list[str] = []
        report = Report.of(self._tests(sources, flaws, unfinished), (runner for runner, _, _ in sources))
        stopped = self._asking.request.stop_at_failure and any(
            test.outcome == "failed" for test in report.tests.values()
        )
        flaws += [] if stopped else unfinished
        reach = self._reach(report, left, whole=not (flaws or stopped))
        flaw = self._clean("; ".join(list(dict.fromkeys(flaws))[:5])) or None
        mutants = tuple(batches.read(self.written / batches.RESULTS_FILE))
        return report.but(flaw=flaw, reach=reach, mutants=mutants)

    def _reach(self, report: Report, left: Sequence[Path], *, whole: bool) -> Reach | None:
        # A file that `results` names is as a rule the second report of a runner that is listed too.
        naming = [_BY_TOOL[tool].NAMES_RUNNING_TEST for tool in report.runners if tool in _BY_TOOL]
        if not self._asking.places or not any(naming):
            return None
        notes = Notes(self._asking, list(report.tests), self._id_of)
        notes.read(left)
        for command in self._commands:
            notes.note_command(command)
        if not (whole and all(naming)):
            notes.miss_anything()
        return notes.reach()

    def _tests(
        self, sources: Sequence[tuple[str, str, Path]], flaws: list[str], unfinished: list[str]
    ) -> Iterator[Test]:
        count = 0
        for tool, label, path in sources:
            try:
                if path.is_symlink() or not path.is_file():
                    raise Flaw("left something other than a file")
                with path.open("rb") as file:
                    reader = _BY_TOOL[tool].read if tool in _BY_TOOL else _reader_for(file.peek(1024))
                    for test in reader(file, self._project):
                        if (count := count + 1) > MOST_TESTS:
                            raise Flaw(f"has more than {MOST_TESTS:,} tests")
                        yield self._cleaned(test)
            except Flaw as flaw:
                (unfinished if isinstance(flaw, Unfinished) else flaws).append(f"{label} {flaw}")
            except OSError as error:
                flaws.append(f"the report of {label} cannot be read: {error.strerror}")

    def _cleaned(self, test: Test) -> Test:
        file = test.file and not test.file.startswith("../") and self._clean_file(test.file)
        message = test.message and self._clean(test.message)[:MESSAGE_CHARACTERS]
        if test.outcome == "failed" and not message.strip():
            message = "It failed, and its runner gave no reason."
        return Test(self._stable(test.id), test.outcome, file or None, message, test.loads)

    def _id_of(self, file: str | None, name: str | None) -> str:
        return self._stable("::".join(filter(None, (file and self._project.relative(file), name))))

    def _stable_id(self, name: str) -> str:
        """An id without the parts that differ from run to run."""
        name = _TEMPORARY.sub("…", _ADDRESS.sub("…", self._clean(name)))
        return f"{name[:ID_CHARACTERS]}… {digest(name)}" if len(name) > ID_CHARACTERS else name

    def _clean(self, text: str) -> str:
        return _UNPRINTABLE.sub("\ufffd", blank(text, self._secrets).replace(f"{self._project.root}/", ""))


@cache
def _compiled_plugins() -> Path:
    """Commands cannot write bytecode, so every Python that they start would compile the plugins again."""
    plugins = Path(__file__).with_name("plugins")
    compileall.compile_dir(plugins / "python", quiet=2)
    return plugins


def _reader_for(start: bytes) -> Reader:
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return junit.read
    return go.read if b'"Action":' in start else tap.read
