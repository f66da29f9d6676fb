"""VERIFY_WITH_REAL_SIGNAL: run the checks on the base and on the change."""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import having
from engine.core.code.proof import JudgeChange
from engine.core.code.verification import Verification
from engine.core.events import Verified
from engine.core.snapshot import BASE
from engine.sensors.base import BaseRun
from engine.sensors.review import Review
from states.probe.roles import rulings
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    seen = _tried(tools) if tools.run.task.verify else Verification(snapshot=tools.run.snapshot, checks=())
    return [Verified(verification=seen, kept=tools.run.snapshot)]


def _tried(tools: Tools) -> Verification:
    def confirm(paths: Sequence[str], lost: Collection[str] = ()) -> Sequence[JudgeChange]:
        if tools.run.options.no_model:
            return [JudgeChange(path=path, allowed_by="author") for path in paths]
        return rulings.on_changed_tests(tools, paths, lost)

    base = BaseRun(tools)
    review = Review(tools, base, _red_before(base), confirm)
    nothing_passes = not having("passed", review.results)
    if nothing_passes and (obstacle := base.obstacle()):
        raise obstacle
    seen = review.verification()
    if nothing_passes and seen.passed and (obstacle := base.blindness()):
        raise obstacle
    assert seen.proof
    untested, ran, left_out = review.mutation.survivors(review.witnesses | review.idle)
    proof = seen.proof.but(
        witnesses=sorted(review.witnesses),
        before=review.before,
        untested=untested,
        mutants_run=ran,
        mutants_left_out=left_out,
    )
    return seen.but(proof=proof)


def _red_before(base: BaseRun) -> set[str]:
    """The tests that fail on the base, and the commands that fail there for some other reason too."""
    red = base.known | base.red
    explained = base.suite.explained(BASE, base.results, red | base.flaky)
    pairs = zip(base.results, explained, strict=True)
    return red | {each.result.command for each, yes in pairs if not each.result.passed and not yes}
