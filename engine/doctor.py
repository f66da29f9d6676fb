"""`engine doctor`: checking everything that a run depends on. Each problem comes with its remedy."""

import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from engine.api import Client
from engine.causes import Cause
from engine.core.chat import Message, Request, Role
from engine.core.events import Options
from engine.core.frozen import Frozen
from engine.core.memory_log import MemoryBlobs
from engine.core.ports import Model
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.core.task import Task
from engine.errors import EngineError, Halt
from engine.hook.hosts import HOSTS
from engine.hook.install import hooks_in
from engine.hook.judge import project_around
from engine.hook.switches import why_off
from engine.llm import connect, ollama, redact, require_model
from engine.llm.call import ProviderCall, settings_to_check
from engine.llm.replies import UnusableReply, parse, spent_on_reasoning
from engine.llm.shapes import sketch, strict_schema
from engine.sandbox import sandbox_problem
from engine.settings import Settings
from engine.wiring import Wiring

Health = Literal["ok", "warning", "problem"]


class Diagnosis(NamedTuple):
    part: str
    health: Health
    text: str


class Ready(Frozen):
    ready: bool


def diagnose(client: Client, wiring: Wiring, model: str | None = None) -> Iterator[Diagnosis]:
    yield from _checked("server", lambda: _server(client))
    yield from _checked("sandbox", lambda: _sandbox(client))
    if not shutil.which("git"):
        yield Diagnosis("git", "problem", "git is not on PATH. Install it.")
    yield from _checked("hook", hooks)
    models = list(_checked("model", lambda: _models(client, Options(model=model))))
    yield from models
    if all(diagnosis.health != "problem" for diagnosis in models):
        yield from _checked("verifier", lambda: _verifier(client, wiring, model))


def _checked(part: str, check: Callable[[], Iterator[tuple[Health, str]]]) -> Iterator[Diagnosis]:
    try:
        for health, text in check():
            yield Diagnosis(part, health, text)
    except (EngineError, Halt) as error:
        yield Diagnosis(part, "problem", str(error))


def _server(client: Client) -> Iterator[tuple[Health, str]]:
    settings, warnings = client.settings, client.store.warnings()
    place = redact(settings, settings.redis_url) if settings.redis_url else f"embedded, in {settings.home}"
    yield "ok", f"The Redis server that stores the runs answers ({place})."
    for warning in warnings:
        yield "warning", warning


def _sandbox(client: Client) -> Iterator[tuple[Health, str]]:
    image = client.settings.image
    problem = sandbox_problem(client.settings.home, DEFAULT_SANDBOX, Task(goal="", image=image))
    place = f"containers of {image}" if image else DEFAULT_SANDBOX
    yield ("problem", problem) if problem else ("ok", f"Commands run in {place}.")


def hooks() -> Iterator[tuple[Health, str]]:
    """Reports which of our hooks are installed in the project that holds the working directory."""
    project = Path(project_around(str(Path.cwd())) or ".").absolute()
    for host in HOSTS:
        for hook in hooks_in(project, host):
            reason = why_off(project, host)
            yield ("problem", reason) if reason else ("ok", f"The {hook} is installed for {host}.")


def _models(client: Client, options: Options) -> Iterator[tuple[Health, str]]:
    """Makes one small call to each model in use."""
    settings = client.settings
    require_model(settings, options)
    model = connect(settings, options, MemoryBlobs())
    roles_by_model: dict[str, list[Role]] = {}
    for role in get_args(Role):
        if profile := model.profile(role):
            place = "on this machine" if profile.cli else f"at {settings.endpoint(role).base_url}"
            name = f"{profile.model} {place}, taken to have a context of {profile.context_tokens:,} tokens"
            roles_by_model.setdefault(name, []).append(role)
    for name, roles in roles_by_model.items():
        who = f"{name} ({', '.join(roles)})"
        try:
            _ask_if_ready(model, roles[0], settings)
        except Halt as stop:
            yield "problem", f"{who}: {stop}"
        except UnusableReply:
            yield "problem", f"{who} does not reply in JSON. Choose a model that follows instructions."
        else:
            yield "ok", f"{who} answers."
            yield from _ollama_context(settings, roles[0], options)


def _ask_if_ready(model: Model, role: Role, settings: Settings) -> None:
    ask = (Message(speaker="user", text=f"Say that you are ready, as JSON: {sketch(Ready)}"),)
    request = Request(role=role, messages=ask, schema_name="Ready", json_schema=strict_schema(Ready))
    if spent_on_reasoning(reply := model.complete(request)):
        raise Halt(Cause.REASONING_TOO_LONG, role=role, file=settings.file)
    parse(reply.text, Ready)


def _ollama_context(settings: Settings, role: Role, options: Options) -> Iterator[tuple[Health, str]]:
    profile = settings.profile(role, options.model)
    if not profile or profile.cli or not settings.endpoint(role).base_url.startswith("http://"):
        return
    loaded = ollama.loaded_context(
        ProviderCall(settings, role, profile.model, threading.Event()), profile.model
    )
    if loaded and loaded < profile.context_tokens:
        what = (
            f"Ollama runs {profile.model} with a context of only {loaded:,} tokens, so a longer call will "
            "block its run"
        )
        yield "warning", Cause.PROVIDER_TRUNCATED.worded(what=what, **settings_to_check(settings, role))


def _verifier(client: Client, wiring: Wiring, model: str | None) -> Iterator[tuple[Health, str]]:
    if client.settings.switched_off("verifier"):
        yield "ok", "It is switched off, so only the engine's own checks and broken tests raise issues."
        return
    remedy = f"In {client.settings.file}, give `roles: verifier:` a stronger model, or set `verifier: none`."
    try:
        marks = wiring.try_known_claims(client.settings, Options(model=model))
    except Halt as stop:
        yield "problem", f"{stop} {remedy}"
        return
    true, false = ([confirmed for truth, confirmed in marks if truth is kind] for kind in (True, False))
    score = (
        f"It confirmed {sum(true)} of {len(true)} true claims, and {sum(false)} of {len(false)} false ones."
    )
    if any(false):
        yield "problem", f"{score} It would let false alarms change good work. {remedy}"
    elif not all(true):
        yield "warning", f"{score} It will let some real defects pass. {remedy}"
    else:
        yield "ok", score
