"""Settling, before any code is written, what will count as proof. The planner only proposes it."""

from collections.abc import Sequence

from engine.core.code.comparison import is_named
from engine.core.code.plan import Obligation, Origin
from engine.core.code.run import CodeRun
from engine.core.probe.ledger import Gate
from engine.core.probe.reproduction import flaw
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE
from engine.llm.context import clip
from engine.llm.replies import UnusableReply
from engine.proof.baseline import Baseline
from states.probe.roles import rulings, verifier
from states.tools import Tools


def obligations_of(
    tools: Tools[CodeRun], proposed: Sequence[Obligation], origin: Origin
) -> tuple[list[Obligation], list[str]]:
    """Those that stand, and what is wrong with any example that was left out."""
    run, complaints = tools.run, []
    requirements = {requirement.id: requirement for requirement in run.requirements}
    earlier = run.plan.obligations if run.plans else ()
    standing = {each.requirement: each for each in earlier if origin != "rollback"}
    for each in proposed:
        name = each.requirement.strip().upper()
        if name not in requirements:
            raise UnusableReply(f"{name!r} is not a requirement id. The ids are {', '.join(requirements)}.")
        each = each.but(requirement=name, example=(each.kind == "change" and each.example) or None)
        if each not in earlier:
            # The other kinds need less proof, so they are not the planner's to give.
            if each.kind != "change" and not rulings.on_kind(tools, requirements[name]):
                each = each.but(kind="change")
            if each.example and (fault := _fault_in(tools, each.example)):
                complaints.append(f"The example for {name} {fault} Mend it, or leave it null.")
                each = each.but(example=None)
        standing[name] = each
    return list(standing.values()), complaints


def _fault_in(tools: Tools[CodeRun], example: str) -> str | None:
    run = tools.run
    (before,) = tools.test(
        "example", BASE, [example], seconds=run.task.budget.reproduction_seconds, access=False
    )
    if before.result.passed:
        return "passes before any change, so it shows nothing."
    # A feature's example rightly asks for a name that is not there yet.
    if (why := flaw(before.result)) and not any(
        word in why for word in ("ImportError", "ModuleNotFound", "Cannot find")
    ):
        return f"is broken: {why}.\n{clip(before.result.output, 300)}\n"
    subject = Subject(gate=Gate.PLAN, target="example", goal=run.task.goal, requirements=run.requirements)
    if not tools.has("verifier") or verifier.expectation(tools, subject, example, ())[0] != "required":
        return "was not found to follow from the task. It must assert what the task says, and no more."
    return None


def excused(tools: Tools[CodeRun], base: Baseline, proposed: Sequence[str]) -> list[str]:
    """The patterns of earlier plans, and those of this one that the verifier agrees with."""
    standing = list(tools.run.plan.excused if tools.run.plans else ())
    tests = [
        test for each in base.results if each.counted for test in each.tests.values() if test.id in base.red
    ]

    def stand(patterns: Sequence[str]) -> bool:
        return rulings.on_red_tests(tools, [test for test in tests if is_named(patterns, test.id)])

    new = [
        each for each in proposed if each not in standing and any(is_named([each], test.id) for test in tests)
    ]
    if new and stand(new):
        return standing + new
    return standing + [each for each in new if len(new) > 1 and stand([each])]
