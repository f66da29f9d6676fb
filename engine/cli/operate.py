"""Commands that look after workers and stored runs, and serve the dashboard."""

import fcntl
import math
import signal
import time
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli.options import Model, group
from engine.cli.output import out, say

_DAY = 24 * 60 * 60
_ENDED = ("done", "failed", "cancelled")

commands, command = group("Operate")


@command()
def worker(
    count: Annotated[int, typer.Option("-n", min=1, help="How many worker processes.")] = 1,
    allow_unsandboxed: Annotated[
        bool, typer.Option("--allow-unsandboxed", help="Accept runs that ask for `--sandbox none`.")
    ] = False,
) -> None:
    """Serve the shared queue of the Redis in ENGINE_REDIS_URL, until interrupted."""
    client = engine.Client()
    for warning in client.store.warnings():
        say(f"warning: {warning}")
    if not client.settings.redis_url:
        say("warning: ENGINE_REDIS_URL is not set. Without it, submissions bring their own workers.")
    raise typer.Exit(client.work(count, allow_unsandboxed=allow_unsandboxed))


@command()
def stop() -> None:
    """Stop the embedded workers and server. Live runs can be resumed."""
    engine.Client().stop()


@command()
def doctor(context: typer.Context, model: Model = None) -> None:
    """Check the server, the sandbox and the models, and test the verifier on known claims."""
    from engine.doctor import diagnose

    healthy = True
    for part, health, text in diagnose(engine.Client(), context.obj, model):
        out(f"{health:8}{part:9}" + text.replace("\n", "\n" + " " * 17))
        healthy &= health != "problem"
    raise typer.Exit(0 if healthy else 1)


@command()
def export(
    file: Annotated[Path, typer.Argument(help="The file to write. A name that ends in .gz is compressed.")],
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Only these.")] = None,
    memories: Annotated[list[str] | None, typer.Option("--memory", metavar="NAME", help="Only this.")] = None,
) -> None:
    """Write every run and research memory to a file, or those that are named."""
    from engine.cli.memory import open_memory
    from engine.present import words
    from engine.research.memory import names
    from engine.research.transfer import saved
    from engine.store.archive import export_runs

    client = engine.Client()
    run_ids = [*map(client.store.resolve, runs or ())]
    if not (runs or memories):
        run_ids, memories = [run.run_id for run in reversed(client.runs())], names(client.store.redis)
    copies = [saved(open_memory(name)) for name in dict.fromkeys(memories or ())]
    export_runs(client.store, run_ids, file, [each.model_dump(exclude_defaults=True) for each in copies])
    carried = "".join(f", memory {each.name}" for each in copies)
    say(f"Exported {words.count(len(run_ids), 'run')}{carried} to {file}.")


@command("import")
def import_(file: Annotated[Path, typer.Argument(help="A file from `engine export`.")]) -> None:
    """Add the runs and memories in an exported file."""
    from engine.present import words
    from engine.research.memory import Memory
    from engine.research.transfer import Saved, restore
    from engine.store.archive import import_runs

    store = engine.Client().store
    copies: list[Saved] = []
    known: list[str] = []
    run_ids = import_runs(store, file, lambda each: copies.append(Saved.model_validate(each)), known.append)
    for run_id in run_ids:
        out(run_id)
    if known:
        say(f"Already here: {words.count(len(known), 'run')} of {len(run_ids)}.")
    for copy in copies:
        name = restore(store.redis, copy)
        apart = f" as {name}, because the one here has another history" * (name != copy.name)
        say(f"Imported memory {copy.name}{apart}.")
        if foreign := Memory(store.redis, name).foreign():
            cited = words.count(len(foreign), "source")
            say(f"It cites {cited} that will not be read unless a run on it names them in `sources`.")


@command()
def gc(
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Also delete runs that ended this long ago.")
    ] = None,
) -> None:
    """Free the disk space of workspaces that no run needs. Runs are deleted only on request."""
    from engine.files.locks import workspaces_locked
    from engine.present import words
    from engine.processes import server_files
    from engine.workspace import collect_garbage
    from engine.workspace.applying import forget

    client = engine.Client()
    home = client.settings.home
    cutoff = -math.inf if older_than is None else time.time() - older_than * _DAY
    with workspaces_locked(home, fcntl.LOCK_EX):
        runs = client.runs()
        old = {run.run_id for run in runs if run.status in _ENDED and run.updated_at <= cutoff}
        kept = [client.load(run.run_id) for run in runs if run.run_id not in old]
        bases, live = [run.base for run in kept if run.base], [run.id for run in kept if run.live]
        # First, because on a full disk the server needs room to record a deletion.
        freed = collect_garbage(home, bases, live)
    if old:
        (home / server_files.FOLDER / server_files.RESERVE).unlink(missing_ok=True)
    if removed := client.store.remove(old):
        forget(home, old - {run.run_id for run in client.runs()})
    stored = f", and {client.store.compact() / 1e6:.1f} MB of the store" if removed else ""
    out(f"Deleted {words.count(removed, 'run')}, and freed {freed / 1e6:.1f} MB of workspaces{stored}.")


@command()
def repair() -> None:
    """Cut the embedded server's damaged log back to what is whole. A copy is kept."""
    from engine.store import repair

    out(repair.repair(engine.Client().settings))


@command()
def dashboard(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="P", help="Default: 9181, or any free port if that is taken."),
    ] = None,
) -> None:
    """Serve pages that follow and steer runs, with the RQ dashboard beside them, until interrupted."""
    from engine.web.server import Dashboard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    served = Dashboard(engine.Client(), port)
    out(served.address)
    say("Whoever has this address can read and steer your runs. Ctrl-C stops the dashboard, and no run.")
    served.serve()
