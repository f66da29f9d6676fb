"""Runs as a file of JSON lines. Its closing line carries the research memories."""

import base64
import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from engine.core.events import Submitted
from engine.core.fold import fold, start
from engine.core.run import Run
from engine.errors import EngineError, IllegalMove, InputError
from engine.store import codec, keys, log
from engine.store.blobs import RunBlobs, name_of
from engine.store.link import too_new
from engine.store.runs import Store, create_command

_HEADER = "probe_engine_export"
_LATEST = 1e11
_MARKS = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}


class _Exported(NamedTuple):
    run_id: str
    length: int
    stored: list[tuple[float, bytes]]
    blobs: list[str]


def export_runs(store: Store, run_ids: Iterable[str], path: Path, memories: Sequence[object] = ()) -> None:
    """Write the runs, with every blob that they use. A name that ends in .gz is compressed."""
    # A device or a pipe is written to. A file is replaced only by a whole export.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f".export-{os.getpid()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with gzip.GzipFile("", "wb", 6, file, 0) if path.suffix == ".gz" else nullcontext(file) as output:
                output.writelines(line + b"\n" for line in _lines(store, run_ids, memories))
            if not direct:
                file.flush()
                os.fsync(file.fileno())
                draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if not direct and draft.is_file():
            draft.unlink()


def import_runs(
    store: Store,
    path: Path,
    on_memory: Callable[[Any], None] = lambda _: None,
    on_known: Callable[[str], None] = lambda _: None,
) -> list[str]:
    """Add the file's runs, and return their ids. A live one waits for `engine resume`.

    The whole file is checked before anything is stored: `on_memory` is shown each memory, and raises
    ValueError at a damaged one. A run that is here already only gets back the blobs that Redis has lost, and
    `on_known` is told its id.
    """
    try:
        exported, payloads, memories = _parse(path)
        for memory in memories:
            on_memory(memory)
        prepared = [(item, *_prepare(store, item, payloads)) for item in exported]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from error
    except codec.UnreadableEvent as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, zlib.error, IllegalMove) as error:
        raise InputError(f"{path} is damaged or cut short. Nothing was imported.") from error
    here = {item.run_id for item in exported if _is_here(store, item)}
    for item, run, blobs in prepared:
        if item.run_id in here:
            on_known(item.run_id)
            store.link.command(
                "restore", run.id, *(part for blob in blobs.pending().items() for part in blob)
            )
        elif log.send(store.link, create_command(run, queue=""), run, item.stored, blobs) == b"stale":
            raise InputError(f"There is already another run {run.id}.")
    return [item.run_id for item in exported]


def _lines(store: Store, run_ids: Iterable[str], memories: Sequence[object]) -> Iterator[bytes]:
    yield _line({_HEADER: keys.FORMAT})
    written: set[str] = set()
    run_ids = list(dict.fromkeys(run_ids))
    for run_id in run_ids:
        # The log is read first: blobs are only added, so those listed after it cover it.
        if not (stored := log.read_stored(store.link, run_id)):
            raise InputError(f"There is no run {run_id}. `engine list` shows them all.")
        names = _blob_names(store, run_id)
        yield _line({"run": run_id, "events": len(stored), "blobs": names})
        yield from (b'{"at":%.6f,"event":%b}' % entry for entry in stored)
        for name in sorted(set(names) - written):
            yield _line({"blob": name, "base64": base64.b64encode(store.blobs(run_id).get(name)).decode()})
        written.update(names)
    yield _line({"end": len(run_ids)} | ({"memories": memories} if memories else {}))


def _blob_names(store: Store, run_id: str) -> list[str]:
    names: Any = store.link.call(lambda: store.redis.smembers(keys.run_blobs(run_id)))
    return sorted(name.decode() for name in names)


def _line(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def _parse(path: Path) -> tuple[list[_Exported], dict[str, bytes], list[Any]]:
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    text = io.TextIOWrapper(io.BytesIO(data), _MARKS.get(data[:2], "utf-8-sig"))
    records = (json.loads(line) for line in text if line.strip())
    try:
        version = int(next(records)[_HEADER])
    except (StopIteration, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a file that `engine export` wrote.") from error
    if version > keys.FORMAT:
        raise InputError(too_new(str(path), version))
    runs: list[_Exported] = []
    payloads: dict[str, bytes] = {}
    for record in records:
        if "run" in record:
            runs.append(_Exported(record["run"], record["events"], [], record["blobs"]))
        elif "event" in record:
            runs[-1].stored.append((float(record["at"]), _line(record["event"])))
        elif "blob" in record:
            payload = base64.b64decode(record["base64"], validate=True)
            payloads[name_of(payload)] = payload  # A damaged blob is then missing under the name it had.
        elif record["end"] == len(runs) and next(records, None) is None:
            return runs, payloads, record.get("memories", [])
        else:
            break
    raise EOFError


def _prepare(store: Store, item: _Exported, payloads: dict[str, bytes]) -> tuple[Run, RunBlobs]:
    if not all(0 < at < _LATEST for at, _ in item.stored):
        raise ValueError("Redis would refuse such a time half-way through the commit")
    blobs = RunBlobs(store.link)
    for name in item.blobs:
        blobs.put(payloads[name])
    first, *rest = codec.decode(item.run_id, [text for _, text in item.stored], blobs)
    if not isinstance(first, Submitted) or first.run_id != item.run_id or len(rest) + 1 != item.length:
        raise ValueError("the log is not whole")
    run = fold(start(first), rest)
    create_command(run, queue="")  # Checks the id.
    return run, blobs


def _is_here(store: Store, item: _Exported) -> bool:
    here = [json.loads(text) for _, text in log.read_stored(store.link, item.run_id)]
    if here and here[: len(item.stored)] != [json.loads(text) for _, text in item.stored]:
        raise EngineError(
            f"Run {item.run_id} is here already, and the file has events that it lacks. "
            "Nothing was imported. Remove the run with `engine gc` first, or use another ENGINE_HOME."
        )
    return bool(here)
