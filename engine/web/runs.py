"""Our pages: the runs, one run, its log, and the forms that steer it."""

import time
from collections.abc import Callable
from typing import get_args

from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from engine.api import Client
from engine.core.frozen import digest
from engine.core.run import RunStatus
from engine.errors import EngineError, InputError
from engine.present import story
from engine.present.dossier import Dossier
from engine.present.listing import listing
from engine.present.pages import message, render
from engine.store.runs import Summary

PAGE = 100
STATUSES = get_args(RunStatus)

_REFRESH_SECONDS = 5
"""How stale the clock on a live run's page may be."""


def install(app: Flask, client: Client) -> None:
    def followed(template: str, name: str) -> ResponseReturnValue:
        """A page that follows a run sends the version that it has, and mostly hears of nothing new."""
        run_id = client.store.resolve(name)
        seen, _, tick = request.args.get("version", "").partition("-")
        now = f"{time.time() // _REFRESH_SECONDS:.0f}"
        if seen.isdecimal() and tick in ("rests", now) and not client.store.entries(run_id, int(seen[:12])):
            return "", 204
        dossier = Dossier.of(client, run_id)
        return render(
            template, dossier=dossier, version=f"{dossier.run.seq}-{now if dossier.run.live else 'rests'}"
        )

    def steer(name: str, act: Callable[[str], object]) -> ResponseReturnValue:
        run = client.load(name)
        page = f"/runs/{run.id}"
        # A live run moves all the time, and a word to it holds for as long as it is live.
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
            return status in ("", run.status) and all(word in text for word in search.casefold().split())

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
        return followed("run.html", name)

    @app.get("/runs/<name>/log")
    def log(name: str) -> ResponseReturnValue:
        return followed("log.html", name)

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
        return steer(name, lambda run: client.resume(run, dismiss=dismiss, waive=waive, write_scope=scope))

    @app.post("/runs/<name>/dismiss")
    def dismiss(name: str) -> ResponseReturnValue:
        return steer(name, lambda run_id: client.dismiss(run_id, request.form["finding"]))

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
