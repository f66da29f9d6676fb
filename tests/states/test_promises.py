"""Whatever the models say, and whatever the user does with a blocked run, the promises hold."""

import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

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
EXAMPLES = 100
MOST_MOVES = 2
"""How often the user steers one run."""
MOST_STEPS = 300
"""Far more than one allowance of this task can take."""


def holds(word, path):
    return f"cat {path}; grep -q {word} {path} || {{ echo lacks {word}; test; }}"


WORDS = ["fixed", "fixed tidy", "tidy", "intact", "broken"]
COMMANDS = [holds("tidy", "a.cfg"), holds("intact", "b.cfg"), holds("fixed", "a.cfg"), "echo lacks; exit 1"]
CHARACTERS = 'az09 \n\0\\{}[]":,<`é好😀'


class Chance(Random):
    """Replies that are mostly sensible, so that runs get far, and now and then anything but."""

    def rarely(self):
        return self.random() < 0.1

    def mostly(self, common, *rare):
        return self.choice(rare) if self.rarely() else common

    def some(self, make, least, most):
        return [make() for _ in range(self.randint(least, most))]

    def path(self):
        return self.mostly(
            self.choice(["a.cfg", "b.cfg"]), "tests/expect", "auth.cfg", "../out", "conftest.py"
        )

    def noise(self):
        text = "".join(self.choices(CHARACTERS, k=self.randint(0, 20)))
        faults = [Halt(Cause.PROVIDER_BUSY, what="Down"), Interrupted()]
        return self.choice([text, self.choice([{}, {"answer": []}, say.look("a.cfg"), *faults])])

    def unit(self, run):
        covers = self.mostly([requirement.id for requirement in run.requirements], [])
        files = ["a.cfg", *self.some(self.path, 0, 1)]
        return say.unit(self.choice("ABCDEF"), files, self.mostly("true", *COMMANDS), covers)

    def doubt(self):
        return say.accused(
            "A defect.",
            self.choice(say.CLASSES),
            path=self.choice(["a.cfg", "<plan>"]),
            quote=self.choice([None, "state:", "invented"]),
            command=self.choice([None, self.choice(COMMANDS), holds("tidy", "a.cfg")]),
            mark=self.mostly("issue", "pass", "watchlist"),
            level=self.mostly("unit", "plan"),
            proposed_action=self.choice(["patch_plan", "add_test", "split_unit", "no_change"]),
            question=self.mostly(None, "Which?"),
        )

    def edit(self):
        path, word = self.path(), self.choice(WORDS)
        edits = [
            say.write("a.cfg", "state: fixed\n"),
            say.write(path, f"state: {word}\n"),
            say.shell(f"echo state: {word} > {path}"),
            self.mostly(say.write("a.cfg", "state: fixed tidy\n"), say.delete(path)),
        ]
        return self.choice(edits)

    def turn(self):
        if self.rarely():
            quote, level = self.choice(["state:", "invented"]), self.choice(["unit", "plan"])
            return say.obstacle("No.", self.path(), quote, level)
        return {"actions": self.some(self.edit, 1, 2), "finished": not self.rarely()}

    def reply(self, request, run):
        if self.rarely():
            return self.noise()
        prompt = "\n".join(message.text for message in request.messages)
        if request.role == "planner":
            return say.plan(f"{request.ordinal}", *self.some(lambda: self.unit(run), 1, 3))
        if request.role == "verifier":
            words = ["no", "yes"]
            if '"too_strict"' in prompt:
                words = ["required", "contradicts_task", "unspecified"]
            return say.verdict(self.choice([words[0], *words, "unsure"]))
        if request.role == "critic" and "# Suspicions" in prompt:
            return {"answer": [{**self.doubt(), "id": run.ledgers[-1].unsettled[0].id}]}
        if request.role == "critic":
            most = 1 if run.gate == "plan" else 2
            return say.ledger(*self.some(self.doubt, most - 1, most))
        return self.turn()


class Project:
    """One repository for every example. Its commands are real, and each is run only once on each snapshot."""

    def __init__(self, folder):
        self.repo, self.settings, self.blobs = (
            write_files(folder / "repo", FILES),
            load_settings(),
            MemoryBlobs(),
        )
        self.base = capture(str(self.repo), self.settings.home, self.blobs)
        self.workspace = services_for(self.submit(Task(goal="")), self.settings).workspace
        run = cache(self.workspace.run)
        self.workspace.run = lambda snapshot, commands, **how: run(snapshot, tuple(commands), **how)
        self.workspace.text = cache(self.workspace.text)
        test = cache(self.workspace.test)
        # A whole run answers any request here, since the checks report no tests.
        self.workspace.test = lambda snapshot, commands, request, attending, **how: test(
            snapshot, tuple(commands), **how
        )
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


class AnyRun:
    def __init__(self, project, reached, chance):
        self.project, self.reached, self.passes, self.chance = project, reached, project.passes, chance

    def play(self):
        self.submit(risk=self.chance.choice(["auto", "high"]), verifier=not self.chance.rarely())
        for _ in range(MOST_MOVES):
            if self.log.run.block:
                self.steer(self.chance.choice(["resume", "resume", "answer", "dismiss", "widen"]))

    def submit(self, risk, verifier):
        def reply(request):
            return self.chance.reply(request, self.log.run)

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
        for before, event, after in self.log.unchecked:
            self.check_event(before, event, after)
        self.log.unchecked.clear()
        self.check_end(self.log.run)

    def steer(self, move):
        run = self.log.run
        grants = {
            "resume": {},
            "answer": {"answer": "Do as you think best."},
            "dismiss": {"dismiss": [issue.finding.id for issue in run.issues]},
            "widen": {"write_scope": ["*.cfg"]},
        }[move]
        self.log.append(advance(run, steering.resume(run, **grants)))
        self.work()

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
            assert self.project.workspace.text(run.snapshot, "a.cfg") != FILES["a.cfg"], "promise 3"
            named = [each.path for each in run.proof.changed_tests]
            assert "tests/expect" not in changed or "tests/expect" in named, "promise 3"
            assert all(each.status in ("proved", "waived") for each in run.proof.requirements), "promise 3"
        else:
            assert run.reason and run.block.packet, "promise 6"


def test_the_promises_hold_for_arbitrary_replies(tmp_path):
    project, reached = Project(tmp_path), Counter()
    for seed in range(EXAMPLES):
        print(f"seed {seed}")  # The last one that pytest shows is the one that failed.
        AnyRun(project, reached, Chance(seed)).play()
    assert reached.keys() >= {"done", "blocked", "patch_plan", "repair", "split", "needs_evidence"}, (
        "the runs got nowhere"
    )
