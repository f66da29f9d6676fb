"""A run advanced in this process. The store, the workspace and its commands are real; the model is not."""

import json

from engine.core import events, steering
from engine.core.chat import Profile, Reply, Usage
from engine.core.task import Task
from engine.settings import load_settings
from engine.store.runs import Store
from engine.workspace import Workspace, capture
from states import Services
from tests.support.databases import empty_database
from tests.support.leases import open_log
from tests.support.replies import ledger, verdict
from workers.in_process import take_steps

_ASKS_ABOUT_A_COMMAND = "That is a whole command, which gives no results test by test."


class Script:
    """Each role's replies: a list, played in order, or a function of the request.

    A critic whose list has run out sees nothing wrong. `verifier=None` switches the verifier off.
    With `trusts_commands`, a bare command that turns green is agreed to show its requirement. That call is
    neither scripted nor counted.
    """

    def __init__(self, *, context_tokens=32_000, price=None, trusts_commands=False, **roles):
        self.trusts_commands = trusts_commands
        self.roles = {
            role: list(given) if isinstance(given, list) else given for role, given in roles.items()
        }
        self.requests = []
        self._profile = Profile(model="fake", context_tokens=context_tokens, output_tokens=1000, price=price)

    def profile(self, role):
        return None if self.roles.get(role, []) is None else self._profile

    def complete(self, request):
        if self.trusts_commands and _ASKS_ABOUT_A_COMMAND in request.messages[-1].text:
            return Reply(text=json.dumps(verdict("yes")), model="fake", usage=Usage())
        self.requests.append(request)
        given = self.roles.get(request.role, [])
        if callable(given):
            reply = given(request)
        else:
            assert given or request.role == "critic", f"unexpected call:\n{request.messages[-1].text}"
            reply = given.pop(0) if given else ledger()
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Reply):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        prompt = sum(len(message.text) for message in request.messages)
        usage = Usage(calls=1, prompt_tokens=prompt // 4, completion_tokens=len(text) // 4, usd=None)
        return Reply(text=text, model="fake", usage=usage)

    def prompts(self, role):
        """All that the role was shown, call by call."""
        return [
            "\n".join(m.text for m in request.messages) for request in self.requests if request.role == role
        ]


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


class Bench:
    def __init__(self, task, model, *, user_plan=None, **options):
        self.task = task if isinstance(task, Task) else Task(**task)
        self.model = model
        self.settings = load_settings()
        self.store = Store(empty_database())
        self.id = self.store.new_run_id()
        blobs = self.store.blobs(self.id)
        base = capture(self.task.repo, self.settings.home, blobs) if self.task.kind == "code" else None
        options = events.Options(**options)
        submitted = events.Submitted(
            run_id=self.id, task=self.task, base=base, options=options, user_plan=user_plan
        )
        self.store.submit(submitted, blobs, "test")

    @property
    def run(self):
        return self.store.load(self.id)

    def workspace(self, blobs=None):
        run = self.run
        if run.base is None:
            return None
        blobs, home = blobs or self.store.blobs(self.id), self.settings.home
        return Workspace(
            run.base, home=home, blobs=blobs, run_id=run.id, task=run.task, sandbox=run.options.sandbox
        )

    def go(self, until=lambda run: False):
        """Advance the run until it rests, or until the condition holds."""
        with open_log(self.store, self.id) as log:
            services = Services(self.model, self.workspace(log.blobs), self.store.redis, self.settings)
            take_steps(log, services, until)
        return self.run

    def resume(self, until=lambda run: False, **grants):
        self.store.steer(self.id, lambda run: steering.resume(run, **grants), queue="test")
        return self.go(until)

    def events(self, kind=object):
        return [entry.event for entry in self.store.entries(self.id) if isinstance(entry.event, kind)]

    def decisions(self):
        return [event.decision.value for event in self.events(events.Decided)]

    def text(self, path, snapshot=None):
        return self.workspace().text(snapshot or self.run.snapshot, path)
