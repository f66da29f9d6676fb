"""An answer reaches a run whatever it is doing at that moment."""

import pytest

from engine.errors import InputError, Interrupted
from tests.cli import scenes
from tests.support.replies import plan, unit

BOTH = plan("Take that in.", unit("Mend total().", ["price.py"], scenes.CHECK, ("R1", "R2")))


def client_of(scene, monkeypatch, *, served=True):
    """With the queues that it started workers for."""
    client, started = scenes.client_of(scene), []
    monkeypatch.setattr(client.store, "served", lambda _: served)
    monkeypatch.setattr(client, "_require_models", lambda *_: None)
    monkeypatch.setattr(client, "_queue_for", lambda _: started.append("new") or "new")
    return client, started


def test_a_step_in_flight_cannot_lose_an_answer_and_no_worker_is_added(tmp_path, monkeypatch):
    def planner(request):
        if "Keep it short." in request.messages[1].text:
            return BOTH
        if not scene.run.steering:
            client.answer(scene.id, "Keep it short.")
        return scenes.PLAN

    scene = scenes.bench(tmp_path, {"planner": planner})
    client, started = client_of(scene, monkeypatch)
    with pytest.raises(Interrupted):
        scene.go()
    run = scene.go(until=lambda run: len(run.plans) == 2)
    assert (run.plan.approach, len(run.requirements), started) == ("Take that in.", 2, [])


def test_a_live_run_without_workers_gets_some(tmp_path, monkeypatch):
    scene = scenes.bench(tmp_path, {})
    client, started = client_of(scene, monkeypatch, served=False)
    client.answer(scene.id, "Keep it short.")
    assert (scene.run.steering, started) == (("Keep it short.",), ["new"])


def test_a_run_that_comes_to_rest_meanwhile_is_resumed_or_refuses(tmp_path, monkeypatch):
    scene = scenes.bench(tmp_path, {}, setup=("false",))
    client, started = client_of(scene, monkeypatch)
    monkeypatch.setattr(client.store, "served", lambda _: scene.go())
    assert client.answer(scene.id, "Keep it short.").requirements[-1].text == "Keep it short."
    assert (scene.run.live, started) == (True, ["new"])
    monkeypatch.setattr(client.store, "served", lambda _: client.cancel(scene.id))
    with pytest.raises(InputError, match="is cancelled"):
        client.answer(scene.id, "Too late.")
