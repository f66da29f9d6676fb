"""The table and the promises hold even against a faulty state."""

import pytest

from engine.core import events, steering
from engine.core.advance import Outcome, advance, fail, halt, packet_to
from engine.core.fold import fold, start
from engine.core.machine import BLOCKED, TABLES, Edge, State, Trigger, next_state
from engine.errors import IllegalMove
from tests.support.calc import FIX, LOCATED, OTHER_PLAN, PARTIAL_FIX, PLAN, REPAIR, REPRODUCED, UNIT
from tests.support.replies import accused, finish, ledger, obstacle, plan, verdict


def at(bench, state):
    return bench.go(until=lambda run: run.state is state)


def decided(run, choice, target, **more):
    event = events.Decided(decision=choice, reason="", packet=packet_to(run, target), **more)
    return Outcome(choice, (event,))


def test_every_edge_of_the_table_is_taken(calc):
    hunch = accused("Something is off.", mark="watchlist")
    split = plan("In two steps.", {**UNIT, "goal": "First."}, {**UNIT, "goal": "Second."})
    journeys = [
        calc(
            task={"risk": "high"},
            planner=[PLAN, OTHER_PLAN],
            critic=[
                ledger(hunch),
                {"answer": [{**LOCATED, "id": "F1"}]},
                ledger(),
                ledger(),
                ledger(REPRODUCED),
            ],
            verifier=[verdict("no"), verdict("required")],
            executor=[PARTIAL_FIX, REPAIR],
        ),
        calc(
            task={"budget": {"attempts": 2}},
            planner=[PLAN, split],
            executor=[finish(), finish(), obstacle("No.", "calc.py", "invented")],
        ),
    ]
    taken = set()

    def take(run, outcome):
        committed = advance(run, outcome)
        taken.add(Edge(committed[-1].source, committed[-1].trigger, committed[-1].target))
        return fold(run, committed)

    assert [bench.go().status for bench in journeys] == ["done", "blocked"]
    for bench in journeys:
        first, *rest = bench.events()
        run = start(first)
        for event in rest:
            run = fold(run, [event])
            if isinstance(event, events.Moved):
                taken.add(Edge(event.source, event.trigger, event.target))
            if isinstance(event, events.Moved) and run.live:
                halted = take(run, halt(run, "A limit."))
                assert take(halted, steering.resume(halted)).state is run.state
                assert take(halted, steering.cancel(halted)).status == "cancelled"
                assert take(run, steering.cancel(run)).status == "cancelled"
                assert take(run, fail("A bug.")).status == "failed"
    assert taken == set(TABLES["code"])


def test_a_move_outside_the_table_raises():
    allowed = {(edge.source, edge.trigger) for edge in TABLES["code"]}
    for state, trigger in ((s, t) for s in State for t in Trigger if (s, t) not in allowed):
        with pytest.raises(IllegalMove, match=f"'{trigger}' in {state}"):
            next_state("code", state, trigger)


def test_a_probe_returns_only_to_its_packets_target(calc):
    run = at(calc(), State.PROBE_DECISION)
    with pytest.raises(IllegalMove, match="only to its packet's target"):
        advance(run, decided(run, Trigger.PASS, State.EVIDENCE_GATHERING))
    with pytest.raises(IllegalMove, match="only to its packet's target"):
        advance(run, Outcome(Trigger.PASS))
    elsewhere = run.but(snapshot="another")
    with pytest.raises(IllegalMove, match="frozen task pointer"):
        advance(run, decided(elsewhere, Trigger.PASS, State.EXECUTE_OR_RESUME))


def test_a_resume_goes_only_where_the_packet_says():
    with pytest.raises(IllegalMove):
        next_state("code", BLOCKED, Trigger.RESUMED, State.DONE)


@pytest.mark.parametrize(
    ("choice", "target"),
    [
        (Trigger.PATCH_PLAN, State.PLAN_DRAFT),
        (Trigger.REPAIR, State.EXECUTE_OR_RESUME),
        (Trigger.SPLIT, State.UNIT_DECOMPOSITION),
    ],
)
def test_a_change_on_a_suspicion_is_refused(calc, choice, target):
    run = at(calc(critic=[ledger(LOCATED)], verifier=[verdict("unsure")]), State.PROBE_DECISION)
    with pytest.raises(IllegalMove, match="nothing changes on a suspicion"):
        advance(run, decided(run, choice, target))


def test_an_issue_cannot_be_closed_or_passed_over_without_its_action(calc):
    run = at(calc(critic=[ledger(LOCATED)], verifier=[verdict("no")]), State.PROBE_DECISION)
    with pytest.raises(IllegalMove, match="only when its action was carried out"):
        advance(run, decided(run, Trigger.PASS, State.EXECUTE_OR_RESUME, closed=("F1",)))
    with pytest.raises(IllegalMove, match="no pass over an issue"):
        advance(run, decided(run, Trigger.PASS, State.EXECUTE_OR_RESUME))


def test_there_is_no_write_without_a_passed_probe_and_no_done_without_verify(calc):
    bench = calc(executor=[FIX])
    run = at(bench, State.EXECUTE_OR_RESUME)
    with pytest.raises(IllegalMove, match="passed probe"):
        advance(run.but(passed_version=None), Outcome(Trigger.UNIT_DUE))
    with pytest.raises(IllegalMove, match="`verify` to pass on the delivered snapshot"):
        advance(run, Outcome(Trigger.NONE_LEFT))
    run = bench.go(until=lambda run: not run.units_left)
    with pytest.raises(IllegalMove, match="`verify` to pass on the delivered snapshot"):
        advance(run.but(snapshot="changed since"), Outcome(Trigger.NONE_LEFT))
