"""Whatever the models say, and whatever the user does with a blocked run, the promises hold."""

import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from engine.core import events, steering
from engine.core.fold import fold, start
from engine.core.machine import Trigger
from engine.core.probe.ledger import Status
from engine.errors import Halt, Interrupted
from tests.support import replies as say
from tests.support.bench import Bench, Script, write_files

FILES = {"a.cfg": "state: broken\n", "b.cfg": "state: intact\n", "tests/expect": "fixed\n"}
VERIFY = "grep -f tests/expect a.cfg"
MOST_STEPS = 300
"""Far more than one allowance of this task can take."""


def holds(word, path):
    return f"cat {path}; grep -q {word} {path} || {{ echo lacks {word}; test; }}"


def mostly(common, rare):
    return st.integers(0, 9).flatmap(lambda n: rare if n == 9 else common)


one_of = st.sampled_from
WORDS = ["fixed", "fixed tidy", "tidy", "intact", "broken"]
PATHS = mostly(one_of(["a.cfg", "b.cfg"]), one_of(["tests/expect", "auth.cfg", "../out", "conftest.py"]))
COMMANDS = one_of(
    [holds("tidy", "a.cfg"), holds("intact", "b.cfg"), holds("fixed", "a.cfg"), "echo lacks; exit 1"]
)
NOISE = st.text(max_size=20) | one_of([{}, {"answer": []}, say.look("a.cfg"), Halt("Down."), Interrupted()])
DOUBTS = st.builds(
    say.accused,
    st.just("A defect."),
    one_of(say.CLASSES),
    path=one_of(["a.cfg", "<plan>"]),
    quote=one_of([None, "state:", "invented"]),
    command=st.none() | COMMANDS | st.just(holds("tidy", "a.cfg")),
    prediction=mostly(st.just("lacks"), st.none()),
    mark=mostly(st.just("issue"), one_of(["pass", "watchlist"])),
    level=mostly(st.just("unit"), st.just("plan")),
    proposed_action=one_of(["patch_plan", "add_test", "split_unit", "no_change"]),
    question=mostly(st.none(), st.just("Which?")),
)
EDITS = st.one_of(
    st.just(say.write("a.cfg", "state: fixed\n")),
    st.builds(say.write, PATHS, one_of(WORDS).map("state: {}\n".format)),
    st.builds("echo state: {} > {}".format, one_of(WORDS), PATHS).map(say.shell),
    mostly(st.just(say.write("a.cfg", "state: fixed tidy\n")), PATHS.map(say.delete)),
)
TURNS = mostly(
    st.builds(
        lambda edits, ends: {"actions": edits, "finished": ends},
        st.lists(EDITS, min_size=1, max_size=2),
        mostly(st.just(True), st.just(False)),
    ),
    st.builds(say.obstacle, st.just("No."), PATHS, one_of(["state:", "invented"]), one_of(["unit", "plan"])),
)


def replies(request, run):
    prompt = "\n".join(message.text for message in request.messages)
    if request.role == "planner":
        covers = mostly(st.just([requirement.id for requirement in run.requirements]), st.just([]))
        files = st.lists(PATHS, max_size=1).map(lambda more: ["a.cfg", *more])
        units = st.builds(say.unit, one_of("ABCDEF"), files, mostly(st.just("true"), COMMANDS), covers)
        return st.lists(units, min_size=1, max_size=3).map(
            lambda units: say.plan(f"{request.ordinal}", *units)
        )
    if request.role == "verifier":
        words = ["required", "forbidden", "unspecified"] if '"required"' in prompt else ["no", "yes"]
        return one_of([words[0], *words, "unsure"]).map(say.verdict)
    if request.role == "critic" and "# Suspicions" in prompt:
        name = run.ledgers[-1].with_status(Status.SUSPICION)[0].id
        return DOUBTS.map(lambda doubt: {"answer": [{**doubt, "id": name}]})
    if request.role == "critic":
        most = 1 if run.gate == "plan" else 2
        return st.lists(DOUBTS, min_size=most - 1, max_size=most).map(lambda doubts: say.ledger(*doubts))
    return TURNS


class AnyRun(RuleBasedStateMachine):
    def __init__(self, reached):
        super().__init__()
        self.reached = reached
        self.scratch = tempfile.TemporaryDirectory()
        self.repo = write_files(Path(self.scratch.name) / "repo", FILES)
        self.log = []

    def teardown(self):
        if self.log:
            self.reached.update([*self.bench.decisions(), self.bench.run.status])
            self.reached.update(finding.basis for finding in self.bench.run.findings)
        self.scratch.cleanup()

    @initialize(data=st.data(), risk=one_of(["auto", "high"]), verifier=mostly(st.just(True), st.just(False)))
    def submit(self, data, risk, verifier):
        def reply(request):
            return data.draw(mostly(replies(request, self.current), NOISE))

        budget = {"plan_versions": 3, "attempts": 2, "repairs": 2, "turns": 3, "looks": 1, "retries": 1}
        task = {
            "goal": "Fix a.cfg.",
            "verify": [VERIFY],
            "repo": str(self.repo),
            "risk": risk,
            "budget": budget,
        }
        model = Script(planner=reply, critic=reply, executor=reply, verifier=reply if verifier else None)
        self.bench = Bench(task, model)
        self.work()

    def work(self):
        steps = iter(range(MOST_STEPS))

        def watch(run):
            self.current = run
            assert next(steps, None) is not None, "promise 6: every loop has a limit"

        while self.bench.run.live:
            with suppress(Interrupted):
                self.bench.go(until=watch)

    @rule(move=one_of(["resume", "resume", "answer", "dismiss", "widen"]))
    def steer(self, move):
        run = self.bench.run
        grants = {
            "resume": {},
            "answer": {"answer": "Do as you think best."},
            "dismiss": {"dismiss": [issue.finding.id for issue in run.issues]},
            "widen": {"write_scope": ["*.cfg"]},
        }[move]
        if run.block:
            self.bench.store.steer(run.id, lambda blocked: steering.resume(blocked, **grants), queue="test")
            self.work()

    @invariant()
    def the_promises_hold(self):
        log = self.bench.events()
        assert log[: len(self.log)] == self.log, "promise 4: events are only added"
        if len(log) == len(self.log):
            return
        self.log = log
        runs = [start(log[0])]
        for each in log[1:]:
            runs.append(fold(runs[-1], [each]))
        for (before, after), each in zip(pairwise(runs), log[1:], strict=True):
            self.check_event(before, each, after)
        self.check_end(runs[-1])

    def check_event(self, before, each, after):
        assert after.plans[: len(before.plans)] == before.plans, "promise 4"
        assert after.findings[: len(before.findings)] == before.findings, "promise 4"
        if isinstance(each, events.Built):
            probes = [ledger for ledger in before.ledgers if ledger.gate == "plan"]
            assert probes[-1].target == f"plan_v{before.plan.plan_version}", "promise 1"
            assert probes[-1].resume_packet.next_allowed_action == "execute", "promise 1"
            assert before.plan.plan_version not in before.rejected, "promise 1"
        if isinstance(each, events.PlanDrafted) and before.plans:
            proved = {finding.id for finding in before.findings if finding.status is Status.ISSUE}
            answered = before.plan.uncovered(before.requirements)
            assert proved & set(each.plan.caused_by) or before.work.stuck or answered or before.dismissed, (
                "promise 2"
            )
        if isinstance(each, events.Decided) and each.decision is Trigger.REPAIR and before.gate != "write":
            assert {finding.basis for finding in before.repairs_due} <= {"reproduced", "regression"}, (
                "promise 2"
            )
            assert before.repairs_due, "promise 2"
        if isinstance(each, events.Verified) and before.work.repair_from:
            for check in {VERIFY, before.unit.check, *before.progress.reproductions}:
                kept = self.passes(check, after.snapshot) or not self.passes(check, before.work.repair_from)
                assert kept, "promise 2: no repair makes a passing check fail"

    def check_end(self, run):
        on_disk = {str(p.relative_to(self.repo)): p.read_text() for p in self.repo.rglob("*") if p.is_file()}
        assert (on_disk, list(self.repo.parent.iterdir())) == (FILES, [self.repo]), "promise 4"
        assert run.status in ("done", "blocked")
        if run.status == "done":
            changed = self.bench.workspace().changed("base", run.snapshot)
            assert self.passes(VERIFY, run.snapshot) and changed and not run.issues, "promise 3"
            assert all(path.endswith(".cfg") for path in changed), "promise 3"
        else:
            assert run.reason and run.block.packet, "promise 6"

    def passes(self, check, snapshot):
        """Judged apart from the engine's own running of commands."""
        workspace = self.bench.workspace()
        with tempfile.TemporaryDirectory() as folder:
            write_files(
                Path(folder), {path: workspace.text(snapshot, path) for path in workspace.files(snapshot)}
            )
            return subprocess.run(check, shell=True, cwd=folder, capture_output=True).returncode == 0


def test_the_promises_hold_for_arbitrary_replies():
    quick = settings(
        max_examples=16,
        stateful_step_count=3,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Shrinking would replay whole runs for minutes.
        suppress_health_check=list(HealthCheck),
    )
    reached = Counter()
    run_state_machine_as_test(seed(20261225)(lambda: AnyRun(reached)), settings=quick)
    assert reached.keys() >= {"done", "blocked", "patch_plan"}, "the runs got nowhere"
