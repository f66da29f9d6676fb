"""Our pages: the runs, one run, its log, and the forms that steer it."""

import time
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import get_args

from flask import Flask, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from engine.api import Client
from engine.core.frozen import digest
from engine.core.run import RunStatus
from engine.errors import EngineError, InputError
from engine.present import story
from engine.present.listing import listing, with_open_problems
from engine.present.pages import message, page_of, render
from engine.present.related import mending_runs
from engine.present.run_info import RunInfo
from engine.review import reproductions
from engine.review.dismissals import last_changed
from engine.store.runs import Summary

PAGE = 100
STATUSES = ("problems", *get_args(RunStatus))
"""What the list can be filtered by. `problems` is for reviews that have some open."""

_REFRESH_SECONDS = 5
"""How stale the clock on a live run's page may be."""
_NEWEST_RUNS_WATCHED = 20


def install(app: Flask, client: Client) -> None:
    def followed(name: str, template: str | None = None) -> ResponseReturnValue:
        """Renders a run's page. An open page sends its version, and gets 204 if nothing has changed."""
        run_id = client.store.resolve(name)
        seen, _, tick = request.args.get("version", "").partition("-")
        now, around = f"{time.time() // _REFRESH_SECONDS:.0f}", _surroundings(client)
        unchanged = seen.isdecimal() and tick in ("rests", around, now)
        if unchanged and not client.store.entries(run_id, int(seen[:12])):
            return "", 204
        info = RunInfo.of(client, run_id)
        run = info.run
        version = f"{run.seq}-{now if run.live else around if info.review else 'rests'}"
        return render(template or page_of(info), info=info, version=version)

    def steer(name: str, act: Callable[[str], object]) -> ResponseReturnValue:
        run = client.load(name)
        page = f"/runs/{run.id}"
        # A live run changes all the time, so a form that was shown for one is valid as long as the run is
        # live.
        still_true = (None, str(run.seq), "live" if run.live else None)
        try:
            if request.form.get("seen") not in still_true:
                raise InputError("The run has moved on since that page was shown. Look at it again.")
            act(run.id)
        except EngineError as error:
            return message("Nothing was changed", str(error), kept=request.form.get("text"), back=page), 409
        return redirect(page, 303)

    @app.get("/")
    def index() -> ResponseReturnValue:
        limit = min(max(1, request.args.get("limit", PAGE, type=int)), 1_000_000)
        status, search = request.args.get("status", ""), request.args.get("q", "")
        if status and status not in STATUSES:
            abort(400, f"There is no status {status!r}. Choose one of {', '.join(STATUSES)}.")

        def wanted(run: Summary) -> bool:
            text = f"{run.run_id} {run.kind} {run.goal}".casefold()
            return status in ("", "problems", run.status) and all(
                word in text for word in search.casefold().split()
            )

        if status == "problems":
            runs = with_open_problems(client, wanted)[: limit + 1]
        else:
            runs = listing(client, limit + 1, wanted if status or search else None)
        live = (run.run_id for run, *_ in runs if run.status in ("queued", "running"))
        unserved = [run_id for run_id in live if not client.store.served(run_id)]
        version = digest(runs, unserved, status, search, time.time() // 60)
        if request.args.get("version") == version:
            return "", 204
        return render(
            "runs.html",
            runs=runs[:limit],
            unserved=unserved,
            more=len(runs) > limit and limit + PAGE,
            statuses=STATUSES,
            chosen=status,
            search=search,
            version=version,
        )

    @app.get("/runs/<name>")
    def overview(name: str) -> ResponseReturnValue:
        return followed(name)

    @app.get("/runs/<name>/log")
    def log(name: str) -> ResponseReturnValue:
        return followed(name, "log.html")

    @app.get("/runs/<name>/log/<int:number>")
    def event(name: str, number: int) -> ResponseReturnValue:
        run_id = client.store.resolve(name)
        entries = client.store.entries(run_id)
        if not 1 <= number <= len(entries):
            abort(404, f"Run {run_id} has events 1 to {len(entries)}.")
        entry = entries[number - 1]
        parts = story.contents(entry.event, client.store.blobs(run_id))
        return render("event.html", run_id=run_id, entry=entry, total=len(entries), parts=parts)

    @app.post("/runs/<name>/answer")
    def answer(name: str) -> ResponseReturnValue:
        text = request.form.get("text", "").replace("\r\n", "\n").strip()
        return steer(name, lambda run_id: client.answer(run_id, text))

    @app.post("/runs/<name>/resume")
    def resume(name: str) -> ResponseReturnValue:
        dismiss, waive, scope = map(request.form.getlist, ("dismiss", "waive", "write_scope"))

        def act(run_id: str) -> None:
            task = client.load(run_id).task
            verify, setup = _corrected("verify", task.verify), _corrected("setup", task.setup)
            if verify == []:
                raise InputError("The test command is empty. Type the one that runs the project's tests.")
            client.resume(
                run_id, dismiss=dismiss, waive=waive, write_scope=scope, verify=verify or (), setup=setup
            )

        return steer(name, act)

    @app.post("/runs/<name>/dismiss")
    def dismiss(name: str) -> ResponseReturnValue:
        return steer(name, lambda run_id: client.dismiss(run_id, request.form["finding"]))

    @app.post("/runs/<name>/undo-dismissal")
    def undo_dismissal(name: str) -> ResponseReturnValue:
        return steer(name, lambda run_id: client.dismiss(run_id, request.form["finding"], undo=True))

    @app.post("/runs/<name>/mend")
    def mend(name: str) -> ResponseReturnValue:
        def act(run_id: str) -> None:
            for each in mending_runs(client, client.load(run_id)):
                if each.status in ("queued", "running"):
                    raise InputError(f"Run {each.run_id} is mending this review already.")
            client.fix(run_id)

        return steer(name, act)

    @app.get("/runs/<name>/reproductions/<problem_id>")
    def reproduction(name: str, problem_id: str) -> ResponseReturnValue:
        review = client.show(name).review
        problem = next((each for each in review.entries if each.id == problem_id), None) if review else None
        if not (problem and problem.command):
            abort(404, f"Run {name} has no reproduction {problem_id}.")
        script, file_name = BytesIO(reproductions.script(problem)), reproductions.file_name(problem)
        return send_file(script, "text/x-shellscript", as_attachment=True, download_name=file_name)

    @app.post("/runs/<name>/cancel")
    def cancel(name: str) -> ResponseReturnValue:
        return steer(name, client.cancel)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return message(error.name, error.description or ""), error.code or 500

    @app.errorhandler(EngineError)
    def troubled(error: EngineError) -> ResponseReturnValue:
        if isinstance(error, InputError):
            return message("Not Found", str(error), back="/"), 404
        return message("The store cannot be read", str(error)), 503


def _surroundings(client: Client) -> str:
    """Names what changes a finished review's page from outside its log: dismissals, and runs that mend it."""
    newest = ((run.run_id, run.status) for run in client.runs(_NEWEST_RUNS_WATCHED))
    return digest(last_changed(client.settings.home), *newest)


def _corrected(field: str, stored: Sequence[str]) -> list[str] | None:
    """The commands in a form's boxes, or None if it has no such boxes or they were left as they were."""
    typed = [text.replace("\r\n", "\n").strip() for text in request.form.getlist(field)]
    commands = list(filter(None, typed))
    return commands if typed and commands != [each.strip() for each in stored] else None
