"""Whatever the models say, and whatever the user does with a blocked run, the promises hold."""

import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from engine.causes import Cause
from engine.core import events, steering
from engine.core.advance import advance
from engine.core.fold import start
from engine.core.machine import Trigger
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.probe.ledger import Status
from engine.core.task import Task
from engine.errors import Halt, Interrupted
from engine.settings import load_settings
from engine.workspace import capture
from states import Services
from tests.support import replies as say
from tests.support.bench import Script, write_files
from workers.in_process import services_for, take_steps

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
NOISE = st.text(max_size=20) | one_of(
    [{}, {"answer": []}, say.look("a.cfg"), Halt(Cause.PROVIDER_BUSY, what="Down"), Interrupted()]
)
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


class Project:
    """One repository for every example. Its commands are real, and each is run only once on each snapshot."""

    def __init__(self, folder):
        self.repo, self.settings, self.blobs = (
            write_files(folder / "repo", FILES),
            load_settings(),
            MemoryBlobs(),
        )
        self.base = capture(str(self.repo), self.settings.home, self.blobs)
        self.workspace = services_for(self.submit(Task(goal="")), self.settings, Script()).workspace
        run = cache(self.workspace.run)
        self.workspace.run = lambda snapshot, commands, **how: run(snapshot, tuple(commands), **how)
        self.passes = cache(self._passes)

    def submit(self, task):
        return CheckedLog(events.Submitted(run_id="any", task=task, base=self.base), self.blobs)

    def _passes(self, check, snapshot):
        """Judged apart from the engine's own running of commands."""
        with tempfile.TemporaryDirectory() as folder:
            texts = {path: self.workspace.text(snapshot, path) for path in self.workspace.files(snapshot)}
            write_files(Path(folder), texts)
            return subprocess.run(check, shell=True, cwd=folder, capture_output=True).returncode == 0


class CheckedLog(MemoryLog):
    """Keeps each event with the run before and after it, until the promises have been checked against it."""

    def __init__(self, submitted, blobs):
        super().__init__(start(submitted), blobs)
        self.unchecked = []

    def append(self, added):
        for event in added:
            before = self.run
            super().append([event])
            self.unchecked.append((before, event, self.run))


class AnyRun(RuleBasedStateMachine):
    def __init__(self, project, reached):
        super().__init__()
        self.project, self.reached, self.passes = project, reached, project.passes

    @initialize(data=st.data(), risk=one_of(["auto", "high"]), verifier=mostly(st.just(True), st.just(False)))
    def submit(self, data, risk, verifier):
        def reply(request):
            return data.draw(mostly(replies(request, self.log.run), NOISE))

        budget = {"plan_versions": 3, "attempts": 2, "repairs": 2, "turns": 3, "looks": 1, "retries": 1}
        task = {
            "goal": "Fix a.cfg.",
            "verify": [VERIFY],
            "repo": str(self.project.repo),
            "risk": risk,
            "budget": budget,
        }
        model = Script(planner=reply, critic=reply, executor=reply, verifier=reply if verifier else None)
        self.log = self.project.submit(Task(**task))
        self.services = Services(model, self.project.workspace, None, self.project.settings)
        self.work()

    def work(self):
        steps = iter(range(MOST_STEPS))

        def watch(run):
            assert next(steps, None) is not None, "promise 6: every loop has a limit"

        while self.log.run.live:
            with suppress(Interrupted):
                take_steps(self.log, self.services, watch)

    @rule(move=one_of(["resume", "resume", "answer", "dismiss", "widen"]))
    def steer(self, move):
        run = self.log.run
        grants = {
            "resume": {},
            "answer": {"answer": "Do as you think best."},
            "dismiss": {"dismiss": [issue.finding.id for issue in run.issues]},
            "widen": {"write_scope": ["*.cfg"]},
        }[move]
        if run.block:
            self.log.append(advance(run, steering.resume(run, **grants)))
            self.work()

    @invariant()
    def the_promises_hold(self):
        if self.log.unchecked:
            for before, event, after in self.log.unchecked:
                self.check_event(before, event, after)
            self.log.unchecked.clear()
            self.check_end(self.log.run)

    def check_event(self, before, each, after):
        self.reached[each.decision.value if isinstance(each, events.Decided) else after.status] += 1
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
        repo = self.project.repo
        on_disk = {str(p.relative_to(repo)): p.read_text() for p in repo.rglob("*") if p.is_file()}
        assert (on_disk, list(repo.parent.iterdir())) == (FILES, [repo]), "promise 4"
        assert run.status in ("done", "blocked")
        if run.status == "done":
            changed = self.project.workspace.changed("base", run.snapshot)
            assert self.passes(VERIFY, run.snapshot) and changed and not run.issues, "promise 3"
            assert all(path.endswith(".cfg") for path in changed), "promise 3"
        else:
            assert run.reason and run.block.packet, "promise 6"


def test_the_promises_hold_for_arbitrary_replies(tmp_path):
    quick = settings(
        max_examples=200,
        stateful_step_count=3,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Shrinking would replay whole runs for minutes.
        suppress_health_check=list(HealthCheck),
    )
    project, reached = Project(tmp_path), Counter()
    run_state_machine_as_test(seed(20261225)(lambda: AnyRun(project, reached)), settings=quick)
    assert reached.keys() >= {"done", "blocked", "patch_plan", "repair", "split", "needs_evidence"}, (
        "the runs got nowhere"
    )
