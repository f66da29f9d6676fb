"""The job in this process, with the real states and an HTTP model."""

import errno
import os

import fakeredis
import pytest
from redis import ConnectionError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

import states
from engine.core import steering
from engine.core.events import Options
from engine.errors import EngineError
from engine.processes import pools
from engine.store import keys
from engine.store.runs import Store
from engine.workspace.garbage import run_folder
from tests.store.support import QUEUE, submit, waiting
from tests.store.test_leases import EXPIRED, lease
from workers import job, pool, worker
from workers.pool import Pool


@pytest.fixture
def runner(site, monkeypatch):
    store = site.client.store = Store(fakeredis.FakeRedis(server=fakeredis.FakeServer()))
    monkeypatch.setattr(keys, "new_queue", lambda: QUEUE)
    monkeypatch.setattr(pools, "start", lambda *_: None)
    return job.JobRunner(Pool(QUEUE, None, os.getpid(), False, 0), site.client.settings, store, "w")


def deliver(runner):
    job_id = runner.store.redis.lpop(f"rq:queue:{QUEUE}").decode()
    run_id = job_id.rpartition("-")[0]
    runner.serve(run_id, job_id)
    return runner.store.load(run_id)


def failing_with(error, monkeypatch):
    def take_step(log, services):
        raise error

    monkeypatch.setattr(states, "take_step", take_step)


def test_a_long_run_starves_no_short_one_and_pays_for_nothing_twice(site, runner, monkeypatch):
    monkeypatch.setattr(job, "SLICE_SECONDS", 0)
    long, short = site.client.submit(site.task(0, "explore"), site.task(1))
    rested = []
    while waiting(runner.store):
        if not (run := deliver(runner)).live:
            rested.append((run.id, run.status))
    assert rested == [(short, "done"), (long, "done")]
    assert len(site.model.requests) == sum(runner.store.load(run).total_usage.calls for run in (long, short))
    assert not run_folder(site.home, long).exists()


def test_a_job_that_is_dropped_while_it_runs_has_not_failed(runner, monkeypatch, caplog):
    redis = runner.store.redis
    submit(runner.store)
    monkeypatch.setattr(job, "advance_run", lambda run_id: redis.delete(f"rq:job:{run_id}-1"))
    rq = SimpleWorker(QUEUE, connection=redis, serializer=JSONSerializer, job_class=worker._OurJob)
    rq.execute_job(*rq.dequeue_job_and_maintain_ttl(None))
    assert "Traceback" not in caplog.text
    assert redis.keys("rq:job:*") == redis.keys("rq:failed:*") == []


def test_the_dashboard_sees_the_state_that_a_running_job_is_in(site, runner):
    [run_id] = site.client.submit(site.task())
    answer, shown = site.model.answer, []

    def look_and_answer(body):
        shown.append(runner.store.redis.hget(f"rq:job:{run_id}-1", "description"))
        if len(shown) == 3:
            runner.store.redis.delete(f"rq:job:{run_id}-1")
        return answer(body)

    site.model.answer = look_and_answer
    assert deliver(runner).status == "done"
    states_shown = ("PLAN_DRAFT", "ASSUMED_DEFECT_PROBE", "EXECUTE")
    assert shown == [*(f"{run_id} {state}".encode() for state in states_shown), None, None]
    runner.serve(run_id, f"{run_id}-1")
    assert len(site.model.requests) == 5


@pytest.mark.parametrize(
    ("error", "status", "reason"),
    [
        (EngineError("Mend made-up-key-for-loopback."), "blocked", "Mend "),
        (OSError(errno.ENOSPC, "No space", "/somewhere"), "blocked", "/somewhere is full"),
        (KeyError("made-up-key-for-loopback"), "failed", "Internal error: KeyError"),
    ],
)
def test_an_error_in_a_step_is_recorded_without_the_key(runner, monkeypatch, error, status, reason):
    failing_with(error, monkeypatch)
    submit(runner.store)
    run = deliver(runner)
    assert run.status == status
    assert reason in run.reason
    assert "made-up-key" not in repr(runner.store.entries(run.id))


def test_a_step_that_loses_redis_is_tried_again(runner, monkeypatch):
    failing_with(ConnectionError(), monkeypatch)
    run_id = submit(runner.store)
    assert deliver(runner).seq == 1
    assert waiting(runner.store) == [run_id]


def test_a_step_that_fails_because_of_a_shutdown_does_not_fail_its_run(runner, monkeypatch):
    monkeypatch.setattr(states, "take_step", lambda *_: runner.close() or 1 / 0)
    run_id = submit(runner.store)
    assert deliver(runner).seq == 1
    assert waiting(runner.store) == [run_id]


def test_a_step_that_keeps_killing_workers_blocks_its_run(site, runner):
    [run_id] = site.client.submit(site.task())
    for _ in range(job.DEATHS):
        lease(runner.store, run_id, EXPIRED)
    runner.serve(run_id, "job")
    assert "5 workers in a row died in the step PLAN_DRAFT" in runner.store.load(run_id).reason
    assert site.model.requests == []
    runner.store.steer(run_id, steering.resume)
    assert deliver(runner).status == "done"


def test_a_worker_runs_nothing_outside_a_sandbox_unless_allowed(site, runner):
    submit(runner.store, options=Options(sandbox="none"))
    assert "--allow-unsandboxed" in deliver(runner).block.reason
    site.client.submit(site.task(), sandbox="none")
    runner.pool = runner.pool._replace(allow_unsandboxed=True)
    assert deliver(runner).status == "done"


def test_a_run_of_a_newer_version_is_left_for_a_newer_worker(runner, caplog):
    run_id = submit(runner.store)
    runner.store.redis.xadd(keys.log(run_id), {"at": 1, "event": '{"type":"novel"}'}, "2-0")
    for _ in range(2):
        runner.serve(run_id, "job")
    assert caplog.text.count("Upgrade Probe Engine") == 1
    assert runner.store.redis.hmget(keys.run(run_id), "lease", "status") == [None, b"queued"]


def test_a_private_pool_waits_only_while_a_run_may_still_come(monkeypatch):
    monkeypatch.setattr(pool.time, "monotonic", lambda: 100)
    private = Pool(QUEUE, None, 0, True, started_at=0)
    assert private.is_finished(None, starter_lived=False)
    assert not private.is_finished(None, starter_lived=True)
    assert not private.is_finished(1, starter_lived=True)
    assert private.is_finished(60, starter_lived=True)
    assert private._replace(started_at=-4000).is_finished(None, starter_lived=True)
    assert not private._replace(queue=keys.SHARED_QUEUE).is_finished(60, starter_lived=False)
