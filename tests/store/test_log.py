import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import ConnectionError

from engine.core import steering
from engine.core.advance import Outcome
from engine.core.events import Options
from engine.errors import EngineError, InputError, Interrupted
from engine.store import keys
from engine.store.log import LeasedLog, load
from engine.store.runs import Store
from tests.store.support import QUEUE, block, replied, submit, waiting
from tests.support.leases import open_log


def test_a_run_is_the_fold_of_what_was_committed(store):
    run_id = submit(store)
    with open_log(store, run_id) as log:
        log.append([replied(key="a"), replied(key="b")])
    assert store.load(run_id) == log.run
    entries = store.entries(run_id)
    assert [(entry.seq, entry.event.type) for entry in entries] == [
        (1, "submitted"),
        (2, "model_replied"),
        (3, "model_replied"),
    ]
    assert store.entries(run_id, after=2) == entries[2:]


@pytest.mark.parametrize(
    "text",
    ["", "退款 🙂\0\r\n\u2028", "caf\udce9", "\ud83d" + "x" * 5000, '"\\' * 700, '{"$blobs":[]}' * 500],
)
def test_any_text_comes_back_as_it_went_in(store, text):
    run_id = submit(store, goal=text)
    with open_log(store, run_id) as log:
        log.append([replied(text)])
    first, second = (entry.event for entry in store.entries(run_id))
    assert (first.task.goal, second.reply.text) == (text, text)
    assert store.summaries()[0].run_id == run_id


def test_a_long_string_is_stored_once_for_all_runs(store):
    text = os.urandom(20_000).hex()
    for _ in range(2):
        with open_log(store, submit(store)) as log:
            log.append([replied(text, "a"), replied(text, "b")])
    assert len(store.redis.keys("engine:blob:*")) == 1
    assert all(len(fields[b"event"]) < 2000 for _, fields in store.redis.xrange(keys.log(log.run.id)))


@pytest.mark.parametrize("data", [b"", b"z", b"text " * 50_000, bytes(range(256))], ids=len)
def test_a_blob_is_readable_at_once_and_stored_with_the_next_commit(store, data):
    run_id = submit(store)
    with open_log(store, run_id) as log:
        name = log.blobs.put(data)
        assert log.blobs.get(name) == data
        with pytest.raises(EngineError, match="missing"):
            store.blobs(run_id).get(name)
        log.append([replied()])
    assert store.blobs(run_id).get(name) == data


def test_a_commit_is_one_round_trip_and_sends_a_blob_only_once(store, monkeypatch):
    with open_log(store, submit(store)) as log:
        sent, execute = [], store.redis.execute_command
        monkeypatch.setattr(store.redis, "execute_command", lambda *call: sent.append(call) or execute(*call))
        for _ in range(2):
            name = log.blobs.put(b"a prompt")
            log.append([replied()])
        monkeypatch.undo()
    assert [name in call for call in sent] == [True, False]


def lose_next_reply(store, monkeypatch, meanwhile=lambda: None):
    execute = store.redis.execute_command

    def lossy(*call, **options):
        answer = execute(*call, **options)
        if call[0] != "EVALSHA":
            return answer
        monkeypatch.undo()
        meanwhile()
        raise ConnectionError("Connection closed by server.")

    monkeypatch.setattr(store.redis, "execute_command", lossy)


def test_a_commit_whose_reply_was_lost_is_applied_once(store, monkeypatch):
    store.link.command("open")
    lose_next_reply(store, monkeypatch)
    run_id = submit(store)
    with open_log(store, run_id) as log:
        lose_next_reply(store, monkeypatch)
        log.append([replied()])
        log.append([replied()])
    assert len(store.entries(run_id)) == 3
    assert waiting(store) == [run_id]


def test_a_resume_whose_reply_was_lost_succeeds_though_the_run_moved_on(store, monkeypatch):
    run_id = submit(store)
    block(store, run_id)
    lose_next_reply(store, monkeypatch, meanwhile=lambda: block(store, run_id))
    assert store.steer(run_id, steering.resume).live
    assert [entry.event.type for entry in store.entries(run_id)].count("resumed") == 1


def test_an_id_is_never_given_to_two_runs(store):
    run_id = submit(store, "First.")
    with pytest.raises(InputError, match="already"):
        submit(store, "Second.", run_id=run_id)
    assert store.load(run_id).task.goal == "First."


def test_a_cancel_wins_over_the_worker_that_holds_the_run(store):
    run_id = submit(store)
    with open_log(store, run_id) as log:
        assert store.steer(run_id, steering.cancel).status == "cancelled"
        name = log.blobs.put(b"too late")
        with pytest.raises(Interrupted):
            log.append([replied()])
    assert log.stop.is_set()
    assert [entry.event.type for entry in store.entries(run_id)] == ["submitted", "ended", "moved"]
    assert not store.redis.exists(keys.blob(name))
    assert not store.redis.keys("rq:*")


def test_steering_decides_again_when_the_run_moves_under_it(store):
    run_id, seen = submit(store), []

    def cancel(run):
        if not seen:
            block(store, run_id)
        seen.append(run.status)
        return steering.cancel(run)

    assert store.steer(run_id, cancel) == store.load(run_id)
    assert seen == ["queued", "blocked"]


def test_a_resume_queues_the_run_and_carries_its_blobs(store):
    run_id = submit(store)
    block(store, run_id)
    assert waiting(store) == []
    blobs = store.blobs(run_id)
    options = Options(replay=blobs.put(b"script"))
    store.steer(run_id, lambda run: steering.resume(run, options=options), queue="other", blobs=blobs)
    assert (waiting(store), waiting(store, "other")) == ([], [run_id])
    assert store.blobs(run_id).get(options.replay) == b"script"
    block(store, run_id)
    store.steer(run_id, steering.resume)
    assert waiting(store, "other") == [run_id]


def test_steering_that_does_nothing_leaves_the_worker_alone(store):
    with open_log(store, submit(store)) as log:
        store.steer(log.run.id, lambda _: Outcome())
        log.append([replied()])
    assert log.run.seq == 2


def test_a_reader_is_woken_by_the_next_commit(store):
    run_id = submit(store)
    assert store.entries(run_id, after=1, wait=0.01) == []
    threading.Timer(0.05, store.steer, (run_id, steering.cancel)).start()
    assert [entry.seq for entry in store.entries(run_id, after=1, wait=60)] == [2, 3]


def test_catching_up_reads_only_the_new_events(store):
    run_id = submit(store)
    known = store.load(run_id)
    block(store, run_id)
    whole = store.load(run_id)
    store.redis.xdel(keys.log(run_id), "1-0")
    assert load(store.link, run_id, known) == whole


def test_a_slice_ends_only_after_progress_and_only_if_another_run_waits(store):
    log = LeasedLog(store.link, store.load(submit(store)), slice_seconds=-1)
    assert log.acquire(60)
    log.append([replied()])
    log.checkpoint()
    other = submit(store)
    log.checkpoint()
    log.append([replied()])
    with pytest.raises(Interrupted, match="slice"):
        log.checkpoint()
    log.release()
    assert waiting(store, QUEUE) == [other, log.run.id]


def test_summaries_come_newest_first_without_the_logs(store):
    began = time.time()
    first, second = submit(store, "一"), submit(store, "Two")
    with open_log(store, first) as log:
        log.append([replied()])
    store.redis.delete(keys.log(first), keys.log(second))
    newest, oldest = store.summaries()
    assert newest[:5] == (second, "queued", "PLAN_DRAFT", "code", "Two")
    assert (oldest.status, oldest.goal, oldest.tokens) == ("running", "一", 10)
    assert began <= oldest.submitted_at < newest.submitted_at < oldest.updated_at
    assert (store.summaries(1), store.summaries(0)) == ([newest], [])


def test_a_run_is_named_by_id_prefix_or_last(store):
    with pytest.raises(InputError, match="no runs yet"):
        store.resolve("last")
    for run_id in ("bc", "bcd1", "bcf2"):
        submit(store, run_id=run_id)
    assert [store.resolve(name) for name in ("bc", "bcd", "last")] == ["bc", "bcd1", "bcf2"]
    with pytest.raises(InputError, match="bc, bcd1, bcf2"):
        store.resolve("b")
    for name in ("", "*", "b?d1", "bc:log", "z", "\udc80"):
        with pytest.raises(InputError, match="no run"):
            store.resolve(name)


@pytest.mark.parametrize(
    "event", [b'{"type":"from_the_future"}', b'{"type":"ended","reason":"","novel":1}', b"[", b"7"]
)
def test_an_event_from_a_newer_version_is_refused_clearly(store, event):
    run_id = submit(store)
    store.redis.xadd(keys.log(run_id), {"at": 1, "event": event}, "2-0")
    with pytest.raises(EngineError, match="newer Probe Engine"):
        store.load(run_id)


def test_a_store_of_a_newer_format_is_never_written_to(store):
    store.redis.set("engine:format", keys.FORMAT + 1)
    with pytest.raises(EngineError, match="newer Probe Engine: its format is 2"):
        submit(Store(store.redis))
    assert store.redis.keys() == [b"engine:format"]


def test_a_pinned_connection_is_shared_by_threads_and_comes_back_when_it_is_cut(real_store):
    real_store.redis.flushall()
    pinned = real_store.link.pinned
    first = pinned.redis.client_id()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(pinned.redis.echo, range(200))) == [b"%d" % n for n in range(200)]
    assert real_store.link.pinned.redis.client_id() == first
    real_store.redis.client_kill_filter(_id=first)
    assert pinned.command("open") == b"ok"
    assert pinned.redis.client_id() != first
