"""What an executor is told: its context pack, and what the engine has seen since. Never a transcript."""

from engine.core.code.plan import Locator
from engine.core.code.run import CodeRun
from engine.core.probe.ledger import Action
from engine.errors import IllegalMove
from engine.sensors import scope
from states import excerpts
from states.tools import Tools

_MOST_PLACES = 8


def variables(tools: Tools[CodeRun]) -> dict[str, object]:
    """The variables of `briefing.j2`."""
    run, workspace = tools.run, tools.workspace
    if (pack := run.work.pack) is None:
        raise IllegalMove("a unit starts from a context pack")
    snapshot = scope.starting_point(tools)
    writable = scope.writable(run)
    whole = excerpts.short_files(workspace, snapshot, pack.unit.files, 300)
    moved = workspace.changed(run.plan.snapshot, snapshot)  # The plan's line numbers no longer fit these.
    places: list[Locator] = [
        *whole,
        *(place for place in run.plan.sources_read if place.path not in moved),
        *(place.but(start=max(1, place.start - 5), end=place.end + 5) for place in pack.built[:_MOST_PLACES]),
    ]
    # A new file's diff would only repeat its source.
    new = {place.path for place in whole if workspace.content(pack.snapshot, place.path) is None}
    edited = [path for path in workspace.changed(pack.snapshot, snapshot) if path not in new]
    checks = (pack.unit.check, *(run.task.verify if run.on_last_unit else ()))
    due = set(pack.unit.requirements) - run.waived
    return {
        "run": run,
        "pack": pack,
        "obligations": [run.plan.obligation(each.id) for each in run.requirements if each.id in due],
        "writable": writable,
        "checks": [check for check in dict.fromkeys(checks) if check not in run.replaced_checks],
        "diff": workspace.diff(pack.snapshot, snapshot, paths=edited) if edited else "",
        "excerpts": excerpts.show(workspace, snapshot, places, tools.room("executor", 0.3, 8000)),
        "refused": [issue.finding for issue in run.issues if issue.finding.action is Action.DROP_PENDING],
        "room": tools.room("executor", 0.15, 3000),
    }
