"""Research runs that share a store, and so a memory, with replies in the research roles' shapes."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fakeredis

from engine.core import events
from engine.core.research.conclusions import Lesson, Statement
from engine.core.task import Task
from engine.research.memory import Memory
from engine.settings import load_settings
from engine.store.runs import Store
from tests.support.bench import Bench, Script, write_files
from tests.support.replies import ledger

PASS = {"checked": "R1 is answered.", "verdict": "pass"}


def outline(*questions, covers=("R1",)):
    subtopics = [{"question": question, "requirements": list(covers)} for question in questions]
    return {"answer": {"approach": "Read the sources.", "subtopics": subtopics}}


def found(*findings, **more):
    """Each finding is a source's name, a quote and, if it differs from the quote, a claim."""
    return {"findings": [{"source": f[0], "quote": f[1], "claim": f[-1]} for f in findings], **more}


def lead(tool, target, **more):
    return {"look": [{"tool": tool, "target": target, **more}]}


def report(body, title="Report", **notes):
    corrections = [{"conclusion": name, "text": text} for name, text in notes.items()]
    return {"title": title, "body": body, "corrections": corrections}


def rework(quote, problem="It is unclear."):
    faults = [{"kind": "wording", "quote": quote, "problem": problem}]
    return {"checked": "R1 is answered.", "faults": faults, "verdict": "rework"}


def verifier(*replies, conflicts=(), question="Which is right?", otherwise="unrelated", false=(), between=()):
    """Sees a conflict where a new claim has one of the words, and no support for a statement that is `false`.

    `between` has pairs of findings that disagree. The other replies are played in order.
    """
    replies = list(replies)

    def answer(request):
        prompt = request.messages[1].text
        if request.schema_name == "Audit":
            said = re.findall(r"^(\d+)\. (.*)", prompt.rpartition("# Statements")[2], re.MULTILINE)
            return rulings(*(not any(words in text for words in false) for _, text in said))
        if request.schema_name == "Crosscheck":
            sides = [{"finding": a, "contradicted_by": [b], "question": question} for a, b in between]
            return {"disagreements": sides}
        if request.schema_name != "Comparison":
            return replies.pop(0)
        pairs = [
            {"pair": int(number), "relation": "conflict" if disputed else otherwise, "question": question}
            for group in prompt.split("New: ")[1:]
            for disputed in [any(word in group.partition("\n")[0] for word in conflicts)]
            for number in re.findall(r"^Pair (\d+)", group, re.MULTILINE)
        ]
        return {"pairs": pairs}

    return answer


def rulings(*supported):
    return {
        "rulings": [
            {"statement": n, "supported": each, "problem": None if each else "The source says otherwise."}
            for n, each in enumerate(supported, 1)
        ]
    }


def weighed(verdict, against=(), backing=(), **more):
    sides = {"against_earlier": list(against), "for_earlier": list(backing)}
    return {**sides, "reason": "One source is normative.", "verdict": verdict, **more}


def lesson(claim, **more):
    return Lesson(statement=Statement(claim=claim, source="old.md", origin="/old.md", quote=claim), **more)


class Study(Bench):
    """A research run on the given store."""

    def __init__(self, store, task, model, earlier=None):
        self.store, self.task, self.model, self.settings = store, task, model, load_settings()
        self.id = store.new_run_id()
        submitted = events.Submitted(run_id=self.id, task=task, base=None, earlier=earlier)
        store.submit(submitted, store.blobs(self.id), "test")

    def asked(self, shape):
        """The prompts of the calls for one shape of reply."""
        requests = (request for request in self.model.requests if request.schema_name == shape)
        return ["\n".join(message.text for message in request.messages) for request in requests]

    def triggers(self):
        return [event.trigger.value for event in self.events(events.Moved)]


class Lab:
    def __init__(self, folder):
        self.store = Store(fakeredis.FakeRedis())
        self.memory = Memory(self.store.redis, "default")
        self.docs = folder / "docs"

    def remember(self, *claims):
        self.memory.learn(claims[0], map(lesson, claims))

    def statuses(self):
        return {conclusion.claim: conclusion.status for conclusion in self.memory}

    def study(self, files, executor, *, goal="What is Lantern built on?", task=(), readings=(PASS,), **roles):
        write_files(self.docs, files)
        sources = [str(self.docs)] if files else []
        task = Task(**{"kind": "research", "goal": goal, "sources": sources, **dict(task)})
        roles = {"planner": [outline(goal)], "critic": [ledger(), *readings], "verifier": verifier(), **roles}
        return Study(self.store, task, Script(executor=executor, **roles))


@contextmanager
def site(pages):
    """A server on loopback. A page is bytes, (status, headers, bytes), or a function of the handler."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(self)
            page = pages.get(self.path.partition("?")[0], (404, {}, b""))
            with suppress(ConnectionError):
                if callable(page):
                    return page(self)
                status, headers, data = page if isinstance(page, tuple) else (200, {}, page)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)
            return None

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def pdf(*pages):
    """A PDF with one line of text on each page, or the operators that a page gives as bytes."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for text in pages:
        stream = text.decode() if isinstance(text, bytes) else f"BT /F1 10 Tf 20 700 Td ({text}) Tj ET"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R "
            "/Resources << /Font << /F1 3 0 R >> >> >>"
        )
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode()
