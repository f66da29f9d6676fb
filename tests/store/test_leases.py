import threading
import time

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from engine.core import steering
from engine.errors import Interrupted
from engine.store.log import LeasedLog
from tests.store.support import QUEUE, block, reconcile, replied, submit, waiting
from tests.support.leases import open_log

EXPIRED = -1


def lease(store, run_id, seconds=60, holder="w1", **delivery):
    log = LeasedLog(store.link, store.load(run_id), holder=holder)
    return log if log.acquire(seconds, **delivery) else None


def rq_queue(store):
    return Queue(QUEUE, connection=store.redis, serializer=JSONSerializer)


def test_rq_reads_the_job_and_shows_run_and_state(store):
    run_id = submit(store)
    [job] = rq_queue(store).jobs
    assert (job.func_name, job.args, job.kwargs) == ("workers.job.advance_run", [run_id], {})
    assert (job.description, job.get_status(), job.timeout) == (f"{run_id} PLAN_DRAFT", "queued", -1)
    assert abs(job.enqueued_at.timestamp() - time.time()) < 600
    assert [queue.name for queue in Queue.all(store.redis)] == [QUEUE]


def test_a_run_has_one_holder(store):
    run_id = submit(store)
    assert lease(store, run_id)
    assert not lease(store, run_id)


def test_a_step_that_outlasts_its_lease_is_committed_once(store):
    run_id = submit(store)
    slow = lease(store, run_id, EXPIRED)
    second = lease(store, run_id)
    with pytest.raises(Interrupted):
        slow.checkpoint()
    with pytest.raises(Interrupted):
        slow.append([replied("slow")])
    second.append([replied("second")])
    slow.release()
    assert [entry.event.reply.text for entry in store.entries(run_id, 1)] == ["second"]
    assert waiting(store) == []


def test_a_worker_that_wakes_from_a_pause_hears_its_heartbeat_out(store, monkeypatch):
    monkeypatch.setattr("engine.store.log._VERDICT_SECONDS", 60)
    run_id = submit(store)
    woken = lease(store, run_id, EXPIRED)
    assert not lease(store, run_id).stop.is_set()
    threading.Timer(0.02, woken.renew, [store.link]).start()
    assert woken.stop.is_set()


def test_a_late_worker_keeps_its_reply_if_nobody_took_over(store):
    run_id = submit(store)
    slow = lease(store, run_id, EXPIRED)
    reconcile(store)
    slow.checkpoint()
    slow.append([replied()])
    slow.release()
    assert (store.load(run_id).seq, waiting(store)) == (2, [run_id])


def test_a_worker_catches_up_with_what_was_committed_before_its_lease(store):
    run_id = submit(store)
    log = LeasedLog(store.link, store.load(run_id))
    with open_log(store, run_id) as earlier:
        earlier.append([replied()])
    assert log.acquire(60)
    assert log.run == earlier.run


def test_a_job_delivered_after_its_run_came_to_rest_does_nothing(store):
    blocked, cancelled = submit(store), submit(store)
    block(store, blocked)
    store.steer(cancelled, steering.cancel)
    assert (lease(store, blocked), lease(store, cancelled)) == (None, None)
    assert reconcile(store)[0] == 0
    assert waiting(store) == []


def test_the_run_of_a_dead_worker_goes_to_the_front(store):
    healthy, orphan, queued = submit(store), submit(store), submit(store)
    lease(store, healthy)
    lease(store, orphan, EXPIRED)
    for _ in range(2):
        assert reconcile(store)[0] == 3
        assert waiting(store) == [orphan, queued]


def test_the_lease_of_a_worker_known_to_be_dead_is_not_waited_out(store):
    first, second = submit(store), submit(store)
    lease(store, first, holder="w1")
    lease(store, second, holder="w10")
    reconcile(store, dead="w1/")
    assert waiting(store) == [first]
    assert lease(store, first).deaths == 1


@pytest.mark.parametrize(
    "mishap",
    [
        lambda queue: queue.pop_job_id(),
        lambda queue: queue.jobs[0].delete(),
        lambda queue: queue.jobs[0].cancel(),
        lambda queue: queue.empty(),
        lambda queue: queue.connection.delete(queue.jobs[0].key),
    ],
    ids=["dequeued", "deleted", "cancelled", "emptied", "evicted"],
)
def test_a_lost_job_is_queued_again(store, mishap):
    run_id = submit(store)
    mishap(rq_queue(store))
    reconcile(store)
    assert [job.args for job in rq_queue(store).jobs] == [[run_id]]


def test_jobs_do_not_multiply_when_one_is_repeated(store):
    run_id = submit(store)
    job_id = rq_queue(store).pop_job_id()
    reconcile(store)
    log = lease(store, run_id, job_id=job_id)
    assert waiting(store) == []
    log.release()
    log.release()
    assert waiting(store) == [run_id]


def test_deaths_are_counted_until_the_next_commit(store):
    run_id = submit(store)
    assert [lease(store, run_id, EXPIRED).deaths for _ in range(3)] == [0, 1, 2]
    log = lease(store, run_id)
    log.append([replied()])
    log.release()
    assert lease(store, run_id).deaths == 0


def test_an_adopted_run_is_lost_to_its_old_queue(store):
    run_id, resting = submit(store), submit(store)
    block(store, resting)
    old = lease(store, run_id)
    for each in (run_id, run_id, resting):
        store.adopt(each, "new")
    with pytest.raises(Interrupted):
        old.append([replied()])
    assert not lease(store, run_id, queue=QUEUE)
    assert (waiting(store), waiting(store, "new")) == ([], [run_id])


def test_a_queue_tells_never_used_from_finished(store):
    assert reconcile(store) == [0, -1]
    run_id = submit(store)
    assert reconcile(store) == [1, 0]
    block(store, run_id)
    live, idle = reconcile(store)
    assert (live, idle >= 0) == (0, True)
