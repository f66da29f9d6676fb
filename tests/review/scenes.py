"""Finished reviews, with what the tests showed put in by hand."""

from io import StringIO

from engine.cli.output import write
from engine.cli.summary import summary
from engine.core.frozen import digest
from engine.core.probe.claim import accusation
from engine.core.probe.ledger import Finding, Issue, Status
from engine.core.snapshot import CommandResult
from engine.present.run_info import RunInfo
from tests.support.branches import MENDED, commit, started
from tests.support.cli import here

NO_MUTANTS = {"engine.yaml": "budget: {mutant_seconds: 0}\n"}


def sound_review(client, parent, *flags):
    project = commit(started(parent, NO_MUTANTS), {"pages.py": MENDED})
    here("review", "--no-model", "--repo", project, *flags, code=None)
    return RunInfo.of(client, "last")


def with_proof(info, **observed):
    run = info.run
    nothing = {"reached": (), "unreached": (), "reach_unknown": (), "untested": ()}
    verification = run.verification.but(proof=run.proof.but(**(nothing | observed)))
    return RunInfo(info.client, run.but(verification=verification), info.entries)


def finding(claim, *, command=None, output="", path="pages.py", line=2, before=None, **more):
    """A confirmed one, unless `status` says otherwise. `before` is what its command printed on the base."""
    result = command and CommandResult(command=command, exit_code=1, output=output)
    given = {
        "id": digest(claim)[:4],
        "fingerprint": digest(claim, command)[:12],
        "status": Status.ISSUE,
        "reason": "",
        "basis": "detector" if "fault" in more else "reproduced",
        "on_base": None if before is None else result.but(exit_code=0, output=before),
    }
    accused = accusation("regression", claim, path=path, command=command)
    return Finding(**(dict(accused) | given | more), line=line, result=result)


def with_findings(info, *findings):
    run = info.run
    ledger = run.ledgers[-1].but(findings=findings)
    issues = [Issue(finding=each, pointer=ledger.pointer) for each in ledger.with_status(Status.ISSUE)]
    return RunInfo(info.client, run.but(ledgers=(ledger,), issues=issues), info.entries)


def terminal(info):
    printed = StringIO()
    write(summary(info), printed)
    return printed.getvalue()
