import pickle
import re
import socket
from collections import Counter

import pytest
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from engine.core.kinds import KINDS
from engine.errors import InputError
from engine.present import diagram
from engine.web.server import Dashboard, create_app
from tests.cli import scenes

TOKEN = "the-token"
OURS = {"Origin": "http://localhost"}

hostile = scenes.shared(scenes.hostile)


def stranger(scene):
    return create_app(scenes.client_of(scene), TOKEN).test_client()


def visitor(scene):
    browser = stranger(scene)
    assert browser.get(f"/?token={TOKEN}").status_code == 200
    # The tests name routes as the manual does, without the path under which a browser sends its cookie.
    browser.set_cookie("engine-token", TOKEN)
    return browser


def routes(browser, method):
    rules = (rule for rule in browser.application.url_map.iter_rules() if method in rule.methods)
    return [re.sub("<.*?>", "0", rule.rule) for rule in rules]


@pytest.fixture
def shared_workers(monkeypatch):
    """With these, steering a run starts no process. The store stays the scene's own."""
    monkeypatch.setenv("ENGINE_REDIS_URL", "redis://user:secret@127.0.0.1:1")


def test_every_route_needs_the_token(hostile):
    browser = stranger(hostile)
    assert {"/rq/", "/rq/static/0", "/static/0", "/runs/0"} <= set(routes(browser, "GET"))
    for method in ("GET", "POST"):
        for route in routes(browser, method):
            for query in ("", "?token=", "?token=wröng"):
                response = browser.open(route + query, method=method, headers=OURS)
                assert response.status_code == 403 and "Set-Cookie" not in response.headers, route


def test_the_token_is_kept_in_a_cookie_that_scripts_and_other_sites_cannot_use(hostile):
    cookie = stranger(hostile).get(f"/rq/?token={TOKEN}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie


def test_every_link_leads_under_the_cookies_path_and_no_refusal_names_it(hostile):
    browser = stranger(hostile)
    page = browser.get(f"/runs/last?token={TOKEN}")
    path = re.search("Path=(/.+/)", page.headers["Set-Cookie"])[1]
    for text in (page.text, browser.get(path).text, browser.get(f"{path}rq/").text):
        links = re.findall('(?:href|src|action)="(/.*?)"', text)
        assert links and all(link.count(path) == 1 for link in links)
    for route in ("/", "/rq", "/rq/", "/nothing"):
        refusal = browser.get(route)
        assert refusal.status_code == 403 and path[1:-1] not in refusal.text + str(refusal.headers)


@pytest.mark.parametrize(
    ("host", "code"), [("127.0.0.1:81", 200), ("a.test", 403), ("localhost.a.test", 403)]
)
def test_only_loopback_names_are_served(hostile, host, code):
    assert stranger(hostile).get(f"/?token={TOKEN}", headers={"Host": host}).status_code == code


@pytest.mark.parametrize("origin", [None, "null", "https://a.test", "http://localhost:8000"])
def test_no_form_can_be_sent_from_another_site(hostile, origin):
    browser = visitor(hostile)
    for route in routes(browser, "POST"):
        assert browser.post(route, headers={"Origin": origin} if origin else {}).status_code == 403, route
    assert browser.get("/rq/requeue/test").status_code == 405


def test_text_stays_text_on_every_page_and_nothing_is_loaded_from_elsewhere(hostile):
    browser = visitor(hostile)
    events = [f"/runs/last/log/{number}" for number in range(1, hostile.run.seq + 1)]
    queues = ["/rq/", "/rq/0/view/workers", "/rq/0/view/jobs"]
    for path in ["/", "/runs/last", "/runs/last/log", *events, *queues]:
        response = browser.get(path)
        assert response.status_code == 200
        assert not re.search(r'<img|\x1b|\u202e|(src|<link[^>]*href)="(https?:)?//', response.text), path
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and not re.search("script-src[^;]*unsafe-inline", policy)


def test_a_page_hears_of_nothing_until_its_run_moves(tmp_path, shared_workers):
    scene = scenes.asking(tmp_path)
    browser = visitor(scene)
    version = re.search('data-version="(.*?)"', browser.get("/runs/last").text)[1]
    assert browser.get(f"/runs/last?version={version}").status_code == 204
    assert browser.post("/runs/last/answer", data={"text": "No.\r\nNever."}, headers=OURS).status_code == 303
    assert scene.run.requirements[-1].text == "No.\nNever."
    assert "start one with <code>engine worker</code>" in browser.get(f"/runs/last?version={version}").text
    assert "secret" not in browser.get("/rq/").text


def test_an_answer_to_a_question_that_has_gone_is_refused_and_given_back(tmp_path, shared_workers):
    scene = scenes.asking(tmp_path)
    form = {"text": "A long answer.", "seen": scene.run.seq - 1}
    response = visitor(scene).post("/runs/last/answer", data=form, headers=OURS)
    assert (response.status_code, scene.run.status) == (409, "blocked")
    assert "A long answer." in response.text


def test_a_finding_can_be_dismissed_and_a_run_cancelled(tmp_path, shared_workers):
    scene = scenes.asking(tmp_path)
    browser = visitor(scene)
    browser.post("/runs/last/resume", data={"dismiss": "F1"}, headers=OURS)
    assert (scene.run.status, scene.run.dismissed) == ("running", {"F1"})
    assert "cancelled here" in browser.post("/runs/last/cancel", headers=OURS, follow_redirects=True).text
    assert "has already ended" in browser.post("/runs/last/cancel", headers=OURS).text


@pytest.mark.parametrize(
    "path", ["/runs/nothing", "/runs/last/log/9999", "/runs/last/job", "/rq/0/view/job/gone"]
)
def test_what_is_not_there_gets_a_page_that_says_so(hostile, path):
    response = visitor(hostile).get(path)
    assert response.status_code == 404 and "Probe Engine" in response.text


def test_a_run_outlives_the_requeueing_and_the_deletion_of_its_job(tmp_path):
    scene = scenes.bench(tmp_path, scenes.ASKING)
    browser, redis = visitor(scene), scene.store.redis
    queue = Queue("test", connection=redis, serializer=JSONSerializer)
    [job] = queue.jobs
    queue.remove(job)
    queue.failed_job_registry.add(job, ttl=60)
    assert browser.post(f"/rq/job/{job.id}/requeue", headers=OURS).json == {"status": "OK"}
    assert [(each.func_name, each.args) for each in queue.jobs] == [("workers.job.advance_run", [scene.id])]
    assert browser.post(f"/rq/job/{job.id}/delete", headers=OURS).json == {"status": "OK"}
    assert queue.count == 0
    scene.store.link.command("reconcile", "test", "2030-01-01T00:00:00.000000Z", "")
    assert [each.args for each in queue.jobs] == [[scene.id]]
    assert scene.go().block.question == scenes.QUESTION


def test_the_rq_dashboard_unpickles_nothing(tmp_path):
    scene = scenes.bench(tmp_path, {})
    visitor(scene)
    scene.store.redis.hset(f"rq:job:{scene.id}-1", "meta", pickle.dumps({"was": "unpickled"}))
    assert "was" not in Job.fetch(f"{scene.id}-1", connection=scene.store.redis).meta


def test_a_port_that_is_taken_is_named(hostile):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: Address already in use"):
            Dashboard(scenes.client_of(hostile), port)


@pytest.mark.parametrize("kind", KINDS)
def test_the_diagram_has_every_move_of_the_table_and_no_arrow_crosses_a_state(kind):
    drawing = diagram.diagram(kind, Counter())
    drawn = {(arrow.source, name, arrow.target) for arrow in drawing.arrows for name, _ in arrow.triggers}
    left_out = {edge.trigger for edge in set(KINDS[kind].table.edges) - drawn}
    assert left_out - {"steered"} == {"halted", "resumed", "cancelled", "internal_error"}
    assert len({box.centre for box in drawing.boxes}) == len(
        {edge.target for edge in KINDS[kind].table.edges}
    )
    for arrow in drawing.arrows:
        for t in (step / 20 for step in range(21)):
            points = zip(arrow.start, arrow.bend, arrow.end, strict=True)
            x, y = ((1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c for a, b, c in points)
            for box in drawing.boxes:
                assert (
                    abs(x - box.centre[0]) > diagram.WIDTH / 2 or abs(y - box.centre[1]) > diagram.HEIGHT / 2
                )
