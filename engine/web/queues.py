"""The RQ dashboard, as it is published, at /rq/."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import rq.serializers
import rq_dashboard.web  # type: ignore[import-untyped]
from flask import Flask, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from redis import Redis, RedisError
from rq import Queue
from rq.exceptions import InvalidJobOperation, NoSuchJobError
from rq.job import Job
from rq.serializers import JSONSerializer

from engine.api import Client
from engine.present.pages import message
from engine.store import keys

_INLINE_SCRIPT = '<script type="text/javascript">'
_JOB_DATA = '<div id="job-data"'
_RUN_NOTE = Markup(
    '<p id="run-of-job">This job advances <a href="/runs/{run_id}">run {run_id}</a>. Delete does not cancel '
    "the run, which gets a new job. To end the run, cancel it on its own page.</p>"
)


def install(app: Flask, client: Client) -> None:
    rq_dashboard.web.config.serializer = JSONSerializer
    # Several of its views ignore that setting, and would unpickle whatever Redis holds.
    rq.serializers.PickleSerializer = JSONSerializer  # type: ignore[assignment]

    app.register_blueprint(rq_dashboard.blueprint, url_prefix="/rq")
    # It would connect anew from a URL. Ours also reaches a long socket path, and revives the embedded server.
    app.before_request_funcs[rq_dashboard.blueprint.name] = [
        _only_posts_change_things,
        lambda: _to_a_queue_with_jobs(client.store.redis),
    ]
    app.redis_conn = client.store.redis  # type: ignore[attr-defined]
    url = urlsplit(client.settings.redis_url or "")
    app.config["RQ_DASHBOARD_REDIS_URL"] = (url.hostname or url.path or "embedded server",)  # Only shown.
    app.after_request_funcs[rq_dashboard.blueprint.name] = [
        _fit_in,
        lambda response: _name_the_run(client.store.redis, response),
    ]

    @app.get("/runs/<name>/job")
    def job_of_run(name: str) -> ResponseReturnValue:
        """Leads to a run's job, which is hard to find otherwise, since the queues have meaningless names."""
        key = keys.run(client.store.resolve(name))
        held_or_waiting: Any = client.store.redis.hmget(key, "lease_job", "job")
        if not (job := next(filter(None, held_or_waiting), None)):
            raise NoSuchJobError
        return redirect(url_for("rq_dashboard.job_view", instance_number=0, job_id=job.decode()))

    @app.errorhandler(NoSuchJobError)
    @app.errorhandler(InvalidJobOperation)
    def job_is_gone(_: Exception) -> ResponseReturnValue:
        reason = "A job is removed as soon as it ends, and only a failed one can be requeued."
        return message("There is no such job", reason, back="/rq/"), 404

    @app.errorhandler(RedisError)
    def redis_is_away(error: RedisError) -> ResponseReturnValue:
        reason = f"Redis did not serve this page ({type(error).__name__}). `engine doctor` can say why."
        return message("The store cannot be read", reason), 503


def _only_posts_change_things() -> None:
    if request.endpoint == "rq_dashboard.requeue_all" and request.method != "POST":
        abort(405)


def _to_a_queue_with_jobs(redis: Redis) -> ResponseReturnValue | None:
    """The Jobs tab would open the queue `default`, which the engine never uses."""
    view: dict[str, Any] = request.view_args or {}
    if request.endpoint != "rq_dashboard.jobs_overview" or view["queue_name"]:
        return None
    queues = sorted(Queue.all(connection=redis, serializer=JSONSerializer))
    counts: dict[str, Callable[[Queue], int]] = {
        "started": lambda queue: queue.started_job_registry.get_job_count(cleanup=False),
        "queued": lambda queue: queue.count,
        "failed": lambda queue: queue.failed_job_registry.get_job_count(cleanup=False),
    }
    for registry, count in counts.items():
        if queue := next((each.name for each in queues if count(each)), None):
            place: dict[str, Any] = view | {"queue_name": queue, "registry_name": registry}
            return redirect(url_for(request.endpoint, **place))
    return message("No jobs", "Only a live run has a job, and it is removed as soon as it ends.", back="/rq/")


def _name_the_run(redis: Redis, response: Response) -> Response:
    """A job's page leads to its run, and says what its Delete button does not do."""
    if request.endpoint != "rq_dashboard.job_view" or response.status_code != 200:
        return response
    with suppress(NoSuchJobError):
        job = Job.fetch((request.view_args or {})["job_id"], connection=redis, serializer=JSONSerializer)
        note = _RUN_NOTE.format(run_id=(job.description or "").partition(" ")[0])
        response.set_data(response.get_data(as_text=True).replace(_JOB_DATA, f"{note}{_JOB_DATA}", 1))
    return response


def _fit_in(response: Response) -> Response:
    """Let the page's own script run and no other, and give it our colours and a way back."""
    if response.mimetype != "text/html" or _INLINE_SCRIPT not in (page := response.get_data(as_text=True)):
        return response
    nonce = secrets.token_urlsafe(16)
    page = page.replace("</head>", '<link rel="stylesheet" href="/static/queues.css"></head>', 1)
    page = page.replace(_INLINE_SCRIPT, f'<script nonce="{nonce}">')
    page = page.replace('href="/static/favicon.ico"', 'href="data:,"')
    page = page.replace(
        '<a class="navbar-brand">', '<a class="nav-link" href="/">‹ Runs</a><a class="navbar-brand">'
    )
    if request.endpoint == "rq_dashboard.job_view":
        page = page.replace("<%=", "<%-")  # It would show a traceback as HTML.
    response.set_data(page)
    # Its templates are compiled in the browser, hence `unsafe-eval`.
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; script-src 'self' 'nonce-{nonce}' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'"
    )
    return response
