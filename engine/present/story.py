"""Events, told in a line or a few."""

import json
import re
from collections.abc import Iterator

from engine.core import events as e
from engine.core.kinds import KINDS
from engine.core.machine import Trigger
from engine.core.ports import Blobs
from engine.core.probe.ledger import Ledger, Status
from engine.core.research import events as r
from engine.core.reviewed import Reviewed
from engine.core.title import first_line
from engine.present import research, review, words
from engine.present.faults import sentence
from engine.present.plans import origin
from engine.present.text import Row, one_line


def progress(event: e.Event) -> Iterator[Row]:
    """The rows to print for someone who follows the run. Most events have none."""
    match event:
        case e.Submitted(reviewed=Reviewed() as reviewed):
            yield Row("run", f"{event.run_id}: {one_line(review.title(reviewed))}", ink="strong")
            if event.task.verify:
                yield Row("", one_line(review.tested_with(reviewed, event.task.verify)), ink="quiet")
        case e.Submitted():
            yield Row("run", f"{event.run_id}: {one_line(event.task.title)}", ink="strong")
            if event.options.replay:
                yield Row("", words.SCRIPTED, ink="quiet")
            if KINDS[event.task.kind].has_repository and event.task.sources:
                yield Row("warning", words.SOURCES_UNREAD, "warn")
        case e.Baselined(results=results):
            for result in results:
                yield Row("base", f"{'passes' if result.passed else 'fails'}: {result.command}")
            if event.counts:
                yield Row(
                    "", ", ".join(f"{n:,} {outcome}" for outcome, n in event.counts.items()), ink="quiet"
                )
        case e.PlanDrafted(plan=plan):
            yield Row("plan", f"v{plan.plan_version} ({origin(plan)}): {plan.approach}", "busy")
        case e.LedgerRecorded(ledger=ledger):
            yield from _probe(ledger)
        case e.Decided() if event.decision not in (Trigger.PASS, Trigger.BLOCKED):
            # The findings have just been told, so here their ids are enough.
            ground, *findings = re.split(r"\b(F\d+): ", event.reason)
            yield _decision(event.but(reason=ground + ", ".join(findings[::2])))
        case e.UnitStarted(pack=pack):
            yield Row("execute", f"{pack.unit.id}: {pack.unit.goal}", "busy")
        case e.Built(obstacle=obstacle) if obstacle:
            yield Row("obstacle", obstacle.claim, "warn")
        case e.Verified(verification=verification):
            for check in verification.checks:
                yield Row(
                    "verify",
                    f"{words.checked(check)}: {check.result.command}",
                    "good" if check.passed else "bad",
                )
            yield from problems(event)
        case e.Blocked():
            yield Row("blocked", first_line(event.reason), "warn")
        case e.Resumed(answer=answer) | e.Steered(text=answer) if answer:
            yield Row("answer", answer, "busy")
        case e.Resumed():
            dismissed = (*event.dismissed, *(f"proof of {name}" for name in event.waived))
            set_aside = f" Set aside: {', '.join(dismissed)}." if dismissed else ""
            yield Row("resume", f"The run goes on, with its budget renewed.{set_aside}", "busy")
        case _ if isinstance(event, r.Advance):
            yield research.told(event)


def problems(event: e.Event) -> Iterator[Row]:
    for fault in event.verification.faults if isinstance(event, e.Verified) else ():
        yield Row("verify", f"failed: {sentence(fault)}", "bad")


def record(event: e.Event) -> list[Row]:
    """The event's entry in the log, where each has one."""
    match event:
        case e.Moved():
            return [Row("move", f"{event.trigger} -> {event.target}", ink="quiet")]
        case e.ModelReplied(reply=reply):
            spent = f"{words.count(reply.usage.tokens, 'token')}, {words.duration(event.seconds)}"
            model = "scripted reply" if reply.scripted else reply.model
            return [Row(event.role, f"{model}: {spent}{', cut off' * reply.cut_off}")]
        case e.CommandsRan(results=results) if results:
            purpose = event.purpose + f", reused from run {event.reused_from}" * bool(event.reused_from)
            return [Row("command", f"{purpose}, {words.outcome(ran)}: {ran.command}") for ran in results]
        case e.Decided():
            return [_decision(event)]
        case e.Built(obstacle=None):
            fate = "waits for the write gate" if event.pending else "is ready to be checked"
            return [Row("built", f"snapshot {event.snapshot[:8]} {fate}")]
        case r.LookedUp():
            return [research.told(event)]
        case e.Ended():
            return [Row("end", event.reason, ink="strong")]
    return list(progress(event)) or [Row("event", event.type.replace("_", " "))]


def contents(event: e.Event, blobs: Blobs) -> Iterator[tuple[str, str]]:
    """All that the event holds, in named parts: each message of a prompt, a reply, a command's output."""
    match event:
        case e.ModelReplied():
            for speaker, blob in event.prompt:
                yield speaker, blobs.get(blob).decode(errors="replace")
            yield "reply", event.reply.text
        case e.CommandsRan(results=results) | e.Baselined(results=results):
            for result in results:
                yield "output", f"$ {result.command}\n{words.output(result)}"
        case r.LookedUp():
            yield "result", event.result
        case e.Ended(detail=detail) if detail:
            yield "detail", detail
        case _:
            yield "event", json.dumps(event.model_dump(mode="json"), indent=2, ensure_ascii=False)


def _probe(ledger: Ledger) -> Iterator[Row]:
    depth = ", second look" if ledger.gathered else ", high risk" * bool(ledger.risk)
    yield Row(
        "probe", f"{ledger.gate} gate{depth}: {words.tally(ledger.findings) or 'nothing found'}", ink="quiet"
    )
    for finding in ledger.with_status(Status.ISSUE):
        yield Row("issue", f"{finding.id}: {finding.claim}", "bad")
    for finding in ledger.with_status(Status.SUSPICION):
        yield Row("suspicion", f"{finding.id}: {finding.claim}", "warn")


def _decision(event: e.Decided) -> Row:
    choice = "roll back" if event.rollback else event.decision
    return Row("decide", f"{choice}: {event.reason}", "quiet" if event.decision is Trigger.PASS else "warn")
