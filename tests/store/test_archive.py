import gzip
import json
import re
from pathlib import Path

import fakeredis
import pytest

from engine.core import steering
from engine.errors import EngineError, InputError
from engine.research.report import report_text
from engine.store import keys
from engine.store.archive import export_runs, import_runs
from engine.store.runs import Store
from tests.store.support import block, replied, submit, waiting
from tests.support.leases import open_log

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.jsonl*"))
LONG = "退款\u2028" * 2000


@pytest.fixture
def empty():
    return Store(fakeredis.FakeRedis(server=fakeredis.FakeServer()))


def blocked_run(store, *payloads):
    run_id = submit(store, "Mend\u2028the café.")
    with open_log(store, run_id) as log:
        names = [log.blobs.put(payload) for payload in payloads]
        log.append([replied(LONG)])
    block(store, run_id)
    return run_id, names


@pytest.fixture
def exported(tmp_path):
    source = Store(fakeredis.FakeRedis(server=fakeredis.FakeServer()))
    export_runs(source, [blocked_run(source, b"payload")[0] for _ in range(2)], tmp_path / "runs.jsonl")
    return tmp_path / "runs.jsonl"


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_runs_stored_by_every_earlier_version_still_open(empty, path):
    run_ids = import_runs(empty, path)
    assert run_ids
    for summary in empty.summaries():
        run = empty.load(summary.run_id)
        assert (run.status, run.seq) == (summary.status, len(empty.entries(run.id)))


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.jsonl.gz"])
def test_an_export_carries_everything_to_another_store(store, empty, tmp_path, name):
    runs = [blocked_run(store, b"\0shared", own) for own in (b"one", b"two")]
    run_ids = [run_id for run_id, _ in runs]
    export_runs(store, run_ids, tmp_path / name)
    assert import_runs(empty, tmp_path / name) == run_ids
    assert empty.summaries() == store.summaries()
    assert [empty.entries(run_id) for run_id in run_ids] == [store.entries(run_id) for run_id in run_ids]
    assert [empty.blobs(run_ids[1]).get(blob) for blob in runs[1][1]] == [b"\0shared", b"two"]
    assert [path.name for path in tmp_path.iterdir() if "export" in path.name] == []


def test_an_import_gives_a_run_back_the_blobs_that_redis_lost(store, tmp_path):
    run_id, [name] = blocked_run(store, b"payload")
    before = store.load(run_id)
    export_runs(store, [run_id], tmp_path / "runs")
    store.redis.delete(*store.redis.keys(keys.blob("*")))
    with pytest.raises(EngineError, match="import the run again"):
        store.load(run_id)
    import_runs(store, tmp_path / "runs")
    assert (store.load(run_id), store.blobs(run_id).get(name)) == (before, b"payload")


def test_an_imported_run_starts_only_when_it_is_asked_to(store, empty, tmp_path):
    run_id = submit(store)
    export_runs(store, [run_id], tmp_path / "live")
    import_runs(empty, tmp_path / "live")
    assert not empty.redis.keys("rq:*")
    assert not empty.served(run_id)
    empty.adopt(run_id, "new")
    assert waiting(empty, "new") == [run_id]


def test_importing_again_changes_nothing(empty, exported):
    first, _ = run_ids = import_runs(empty, exported)
    empty.steer(first, steering.cancel)
    assert import_runs(empty, exported) == run_ids
    assert empty.load(first).status == "cancelled"


def test_a_run_with_another_history_is_not_overwritten(store, empty, exported):
    first, second = import_runs(store, exported)
    submit(empty, "Another.", run_id=second)
    with pytest.raises(EngineError, match=f"{second} is here already"):
        import_runs(empty, exported)
    assert first not in [summary.run_id for summary in empty.summaries()]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\n\n").rstrip().encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: "\n".join(json.dumps(json.loads(line)) for line in text.split("\n") if line).encode(),
    ],
    ids=["windows", "powershell", "gzip", "reformatted"],
)
def test_an_export_is_read_however_it_was_saved(empty, exported, save):
    exported.write_bytes(save(exported.read_text(encoding="utf-8")))
    assert [empty.load(run_id).task.goal for run_id in import_runs(empty, exported)] == [
        "Mend\u2028the café."
    ] * 2


def without_line(data, number):
    lines = data.split(b"\n")
    return b"\n".join(lines[:number] + lines[number + 1 :])


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda data: b"", "not a file that `engine export` wrote"),
        (lambda data: b"goal: x\n", "not a file that `engine export` wrote"),
        (lambda data: data[:-30], "cut short"),
        (lambda data: data[: data.rindex(b'{"end"')], "cut short"),
        (lambda data: gzip.compress(data)[:-40], "cut short"),
        (lambda data: without_line(data, 3), "damaged"),
        (lambda data: re.sub(rb'"at":[\d.]+', b'"at":NaN', data), "damaged"),
        (lambda data: data.replace(b"cGF5bG9hZA==", b"cGF5bG9hZQ=="), "damaged"),
        (lambda data: data.replace(b'export":1', b'export":2'), "newer Probe Engine"),
        (lambda data: data.replace(b'"blocked"', b'"paused"'), "newer Probe Engine"),
    ],
)
def test_a_bad_file_is_refused_whole(empty, exported, spoil, complaint):
    exported.write_bytes(spoil(exported.read_bytes()))
    with pytest.raises(InputError, match=complaint):
        import_runs(empty, exported)
    assert empty.redis.keys() == []


def test_a_failed_export_leaves_the_earlier_file(store, exported):
    before = exported.read_bytes()
    with pytest.raises(InputError, match="no run"):
        export_runs(store, [submit(store), "absent"], exported)
    with pytest.raises(InputError, match="Cannot write"):
        export_runs(store, [], exported / "below-a-file")
    with pytest.raises(InputError, match="Cannot read"):
        import_runs(store, exported.parent)
    assert exported.read_bytes() == before


def test_removal_frees_only_what_no_other_run_uses(store):
    (first, (shared, own)), (second, _) = blocked_run(store, b"shared", b"own"), blocked_run(store, b"shared")
    assert store.remove([first, "absent"]) == 1
    assert [store.redis.exists(keys.blob(name)) for name in (shared, own)] == [1, 0]
    assert store.entries(second)[1].event.reply.text == LONG
    assert store.remove([second]) == 1
    assert [key for key in store.redis.scan_iter() if store.redis.ttl(key) < 0] == [b"engine:format"]


def test_a_run_on_a_queue_is_not_removed(store):
    run_id = submit(store)
    assert store.remove([run_id]) == 0
    assert store.load(run_id).live


def test_the_first_formats_runs_keep_their_meaning(empty):
    feature, _, research, blocked = map(empty.load, import_runs(empty, FIXTURES[0]))
    assert [run.status for run in (feature, research, blocked)] == ["done", "done", "blocked"]
    assert [(plan.parent_plan_version, plan.replaces) for plan in feature.plans] == [
        (None, None),
        (1, None),
        (1, 2),
    ]
    assert (feature.rejected, len(feature.findings), feature.total_usage.calls) == ({2}, 37, 18)
    assert "superseded" in report_text(research)
    assert (blocked.task.write_scope, blocked.reason[:13]) == (("**", "docs/**"), "budget.tokens")
