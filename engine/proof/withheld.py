"""What the sandbox kept from the tests that say nothing, because they are skipped or red on both sides.

A cause is named only after an experiment on those tests alone: their result changes when a variable or a file
is there, or they are seen to call a server.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from engine.core.code.comparison import Results
from engine.core.code.results import Test
from engine.core.proof.hindrances import Hindrance
from engine.core.service import Service
from engine.environment import stand_ins
from engine.environment.services import usual_variables
from engine.environment.stand_ins import StandIn
from engine.proof.context import Context
from engine.proof.withheld_dependencies import differing_dependencies
from engine.proof.withheld_servers import ServerInquiry, with_the_rest_of_ci
from engine.proof.withheld_steps import missing_steps
from engine.proof.withheld_tests import PURPOSE, SilentTests, one_of_each_kind

MOST_STAND_INS = 12
SOURCE_BYTES = 500_000

_ABSOLUTE_PATH = re.compile(r"(?<![\w./:~-])(?:/[\w.@+-]*[\w@+-]){2,}")
_OF_A_PACKAGE = re.compile(r"(^|/)(node_modules|site-packages)/")
_NOT_RUN = re.compile(r"\.(md|rst|txt|lock|svg|html|css)$|(^|/)\.[^/]+/")


def withheld(
    tools: Context,
    concerning: Sequence[Test],
    on_change: Sequence[Results],
    newly_failing: Collection[str] = (),
) -> list[Hindrance]:
    """`concerning` are the tests that say nothing, and `on_change` is the whole run of `verify`.

    Each of the `newly_failing` is looked into, since it is held against the change unless it has a cause.
    """
    any_red = any(test.outcome == "failed" for test in concerning)
    found = list(differing_dependencies(tools, on_change, newly_failing, any_red=any_red))
    inquiries = list(_Inquiry.of_each_command(tools, concerning, on_change))
    for inquiry in inquiries:
        sample = inquiry.sample(keeping=newly_failing)
        found += (sample and list(sample.hindrances())) or inquiry.hindrances()
    found = found or list(missing_steps(inquiries))
    return [with_the_rest_of_ci(tools.run, each) for each in one_of_each_kind(found)]


class _Inquiry(SilentTests):
    def hindrances(self) -> Iterator[Hindrance]:
        needed = self._needed_stand_ins()
        for stand_in in needed:
            yield self._lack_of(stand_in, tuple(self.affected(self._with(needed))))
        yield from self._files_outside()
        scripts = [each.script for each in needed if not each.server]
        yield from ServerInquiry(self.tools, self.whole, self.tests).hindrances(scripts)

    def _with(self, given: Sequence[StandIn]) -> Results:
        return self.run(self.command(*(each.script for each in given)))

    def _stand_ins(self) -> list[StandIn]:
        workspace, own_network = self.tools.workspace, self.own_network
        files = [
            stand_ins.for_file(path, start, own_network=own_network)
            for path, start in workspace.withheld_files().items()
            if path in self.complaints or not _OF_A_PACKAGE.search(path)
        ]
        variables = workspace.withheld_variables()
        named = stand_ins.for_variables(variables, self._sources(), self.complaints, own_network=own_network)
        files.sort(key=lambda file: (file.name not in self.complaints, file.name.count("/")))
        return [*files[: MOST_STAND_INS // 3], *named][:MOST_STAND_INS]

    def _sources(self) -> Iterator[str]:
        """The commands, then the tests' own files, and then the rest of the project."""
        snapshot = self.tools.workspace.open(self.tools.run.snapshot)
        yield self.whole.result.command
        for path in dict.fromkeys([*(test.file for test in self.tests if test.file), *snapshot.paths]):
            is_source = not _NOT_RUN.search(path) and snapshot.size(path) <= SOURCE_BYTES
            if is_source and (file := snapshot.file(path)):
                yield file.data.decode(errors="replace")

    def _needed_stand_ins(self) -> list[StandIn]:
        given = self._stand_ins()
        if given and self._breaks_loading(self._with(given)):
            # A made-up value that the project rejects must not hide what the others would show.
            given = [each for each in given if self._tells_something(each)]
        if not given or not self.affected(together := self._with(given)):
            return []
        # Leaving each out in turn finds those that are needed together, as well as those needed alone.
        for each in list(given):
            rest = [other for other in given if other != each]
            if rest and self.states(self._with(rest)) == self.states(together):
                given = rest
        # A test that fails at times may have passed by chance.
        again = self.run(self.command(":", *(each.script for each in given)))
        return given if set(self.affected(again)) & set(self.affected(together)) else []

    def _tells_something(self, stand_in: StandIn) -> bool:
        """A red test's failure cannot be excused if the project cannot even load without the real file."""
        is_read_by_red_tests = stand_in.kind == "withheld_file" and bool(self.red)
        return is_read_by_red_tests or not self._breaks_loading(self._with([stand_in]))

    def _breaks_loading(self, results: Results) -> bool:
        return any(test.loads and (now := self.now(test, results)) and not now.loads for test in self.tests)

    def _lack_of(self, stand_in: StandIn, tests: tuple[str, ...]) -> Hindrance:
        name = stand_in.name
        if stand_in.kind == "withheld_file":
            path = os.path.join(self.tools.workspace.base.path, name)  # noqa: PTH118 (it may be a URL)
            return Hindrance(kind=stand_in.kind, names=(name,), tests=tests, flags=("--path", path))
        if not stand_in.server:
            return Hindrance(kind=stand_in.kind, names=(name,), tests=tests, flags=("--env", name))
        # The variable names a database of the user's, and the tests are better off with one of their own.
        usual = usual_variables([Service(name=stand_in.server)])
        scheme, address = os.environ[name].partition("://")[0], next(iter(usual.values())).partition("://")[2]
        flags: tuple[str, ...] = ("--service", stand_in.server)
        if usual.get(name) != f"{scheme}://{address}":
            flags += ("--env", f"{name}={scheme}://{address}")
        return Hindrance(kind="no_service", names=(stand_in.server,), tests=tests, flags=flags)

    def _files_outside(self) -> Iterator[Hindrance]:
        """A path that a test complains of, that this machine has, and that the sandbox is seen to lack."""
        named = {
            path: test.id
            for test in self.tests
            for path in _ABSOLUTE_PATH.findall(self.words(test, self.whole))
        }
        present = [path for path in sorted(named) if self.tools.workspace.can_grant(Path(path))]
        if present and self.tools.run.options.sandbox != "none":
            questions = [f"test -e {path}" for path in present[:MOST_STAND_INS]]
            answers = self.tools.test(PURPOSE, self.tools.run.snapshot, questions)
            for path, answer in zip(present, answers, strict=False):
                if answer.result.exit_code == 1:
                    flags = ("--path", path)
                    yield Hindrance(kind="withheld_file", names=(path,), tests=(named[path],), flags=flags)
