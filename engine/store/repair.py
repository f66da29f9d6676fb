"""Going on from what is whole of the embedded server's damaged log."""

import fcntl
import os
import shutil
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from engine.core.run import Run
from engine.errors import EngineError, IllegalMove, InputError
from engine.processes import aof, pools, server_files
from engine.processes.server import losses
from engine.store.link import Unavailable
from engine.store.runs import Store, open_store

if TYPE_CHECKING:
    from engine.settings import Settings


def repair(settings: "Settings") -> str:
    """Returns what was done, in words."""
    if settings.redis_url:
        raise InputError("Only the embedded server's log is repaired here, and ENGINE_REDIS_URL is set.")
    folder = settings.home.absolute() / server_files.FOLDER
    # A server that runs has read its log whole. Its next commit may look torn.
    if server_files.answers(folder) or not aof.find_damage(folder):
        return "The store's log is whole. Nothing was changed."
    pools.stop(settings)
    with (folder / server_files.LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (damage := aof.find_damage(folder)):
            return "The store's log was repaired meanwhile."
        copy = _keep_copy(folder)
        for file, size in damage.whole.items():
            with file.open("ab") as opened:
                opened.truncate(size)
        (folder / aof.FOLDER / aof.MARK).unlink(missing_ok=True)
    with closing(open_store(settings)) as store:
        kept, waiting = {}, []
        for listed in store.summaries():
            run = _load(store, listed.run_id)
            if not run or run.seq != damage.kept.get(run.id):
                store.link.command("remove", listed.run_id, "even if live")
                continue
            kept[run.id] = run.seq
            if run.live:
                waiting.append(f"`engine resume {run.id}` goes on from its last whole step.")
    done = f"The log is repaired. The damaged one is kept in {copy}."
    return "\n".join([done, losses(damage._replace(kept=kept)), *waiting])


def _keep_copy(folder: Path) -> Path:
    copy = folder / f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    try:
        shutil.copytree(folder / aof.FOLDER, copy)
        for file in copy.iterdir():
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
    except OSError as error:
        shutil.rmtree(copy, ignore_errors=True)
        raise EngineError(f"Nothing was changed, because the log could not be copied: {error}") from error
    return copy


def _load(store: Store, run_id: str) -> Run | None:
    try:
        return store.load(run_id)
    except Unavailable:
        raise
    except (EngineError, IllegalMove, LookupError):
        return None
