"""Events in shapes that no recorded release in tests/compatibility happens to hold."""

import json

from engine.causes import Cause
from engine.core import steering
from engine.core.advance import advance, halt
from engine.core.dismissal import Dismissal
from engine.core.events import Moved, Submitted
from engine.core.fold import fold, start
from engine.core.machine import BLOCKED, State, Trigger
from engine.core.task import Task
from engine.errors import Halt
from engine.store.codec import decode

REVIEW = Submitted(run_id="old", task=Task(kind="review", goal="Sort a copy."), base=None, head="change")


class NoBlobs:
    def get_many(self, names):
        assert not names
        return []


def opened(*events):
    first, *rest = decode("old", [json.dumps(event).encode() for event in events], NoBlobs())
    return fold(start(first), rest)


def test_a_review_that_was_blocked_before_it_had_drafted_its_plan_goes_on_with_the_tests():
    then = start(REVIEW).but(state=State.PLAN_DRAFT)
    [blocked] = halt(then, Halt(Cause.LIMIT, name="minutes", limit=1, detail="")).events
    halted = Moved(source=State.PLAN_DRAFT, trigger=Trigger.HALTED, target=BLOCKED)
    resumed = Moved(source=BLOCKED, trigger=Trigger.RESUMED, target=State.PLAN_DRAFT)
    stored = [event.model_dump(mode="json") for event in (REVIEW, blocked, halted, resumed)]
    run = opened(*stored[:-1])
    assert fold(run, advance(run, steering.resume(run))).state is State.VERIFY_WITH_REAL_SIGNAL
    assert opened(*stored).state is State.VERIFY_WITH_REAL_SIGNAL


def test_dismissals_that_were_stored_as_bare_ids_still_hold():
    stored = REVIEW.model_dump(mode="json", exclude={"dismissals"}) | {"dismissed_before": ["0123456789ab"]}
    assert opened(stored).dismissals == (Dismissal(id="0123456789ab", shared=True),)
