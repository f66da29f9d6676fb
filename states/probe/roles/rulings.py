"""What a proof asks the verifier, where no command can tell. Anything but a clear yes is a no."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from engine.core import chat
from engine.core.code.comparison import listed
from engine.core.code.proof import JudgeChange
from engine.core.code.results import Test
from engine.core.frozen import digest
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import Requirement
from engine.llm.context import estimate_tokens
from states.conversation import NoAnswer, Role
from states.investigation import LOOKING, Answer, consult
from states.probe.roles.verifier import IsSound
from states.tools import Tools

_SHOWN_TESTS = 20


def on_red_tests(tools: Tools, tests: Sequence[Test]) -> bool:
    """Whether no requirement asks for these tests to pass. It is shown nothing of any change."""
    others = listed((test.id for test in tests[_SHOWN_TESTS:]), 100)
    return _ask(tools, BASE, about="red tests", tests=tests[:_SHOWN_TESTS], others=others).verdict == "yes"


def on_kind(tools: Tools, requirement: Requirement) -> bool:
    """Whether the requirement can be met with no change in behaviour."""
    return _ask(tools, BASE, _reader(tools), about="kind", requirement=requirement).verdict == "yes"


def on_changed_tests(tools: Tools, paths: Sequence[str], lost: Collection[str] = ()) -> list[JudgeChange]:
    run, workspace = tools.run, tools.workspace
    diffs = {path: workspace.diff(BASE, run.snapshot, paths=[path], context=8) for path in paths}
    ids = {path: digest(diff, *run.requirements, *sorted(lost)) for path, diff in diffs.items()}
    earlier = run.verification.proof.changed_tests if run.verification and run.verification.proof else ()
    ruled = [each for each in earlier if ids.get(each.path) == each.content and each.allowed_by]
    due = {path: diff for path, diff in diffs.items() if path not in (each.path for each in ruled)}
    for part in _in_parts(tools, due):
        said = _ask(
            tools, run.snapshot, about="changed tests", diff="".join(part.values()), lost=listed(lost, 40)
        )
        allowed_by: Literal["verifier"] | None = "verifier" if said.verdict == "yes" else None
        ruled += (
            JudgeChange(path=path, allowed_by=allowed_by, content=ids[path], reason=said.reasoning)
            for path in part
        )
    return ruled


def on_text(tools: Tools, requirement: Requirement) -> str | None:
    """Why the change does not meet a requirement that no command can show."""
    diff = tools.workspace.diff(BASE, tools.run.snapshot, context=8)
    said = _ask(tools, tools.run.snapshot, _reader(tools), about="text", requirement=requirement, diff=diff)
    return None if said.verdict == "yes" else f"The change was read against it. {said.reasoning}"


def _reader(tools: Tools) -> chat.Role:
    return "verifier" if tools.has("verifier") else "critic"


def _in_parts(tools: Tools, diffs: dict[str, str]) -> Iterator[dict[str, str]]:
    part: dict[str, str] = {}
    for path, diff in diffs.items():
        if part and estimate_tokens("".join((*part.values(), diff))) > _room(tools, "verifier"):
            yield part
            part = {}
        part[path] = diff
    if part:
        yield part


def _room(tools: Tools, model: chat.Role) -> int:
    return tools.room(model, 0.5, 20_000) if tools.has(model) else 0


def _ask(tools: Tools, snapshot: SnapshotId, model: chat.Role = "verifier", **shown: Any) -> IsSound:
    if not tools.has(model):
        return IsSound(reasoning="There is no verifier to ask.", verdict="unsure")
    role = Role(model, "probe/roles/rulings", Answer[IsSound], LOOKING)
    try:
        return consult(
            tools, role, snapshot=snapshot, rounds=3, run=tools.run, room=_room(tools, model), **shown
        )[0]
    except NoAnswer:
        return IsSound(reasoning="The verifier gave no usable answer.", verdict="unsure")
