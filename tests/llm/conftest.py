from contextlib import ExitStack

import pytest

from engine.llm import client
from tests.support.provider import Provider


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_dialects", {})
    with ExitStack() as stack:

        def start(*answers, saved="", tls=None, **env):
            started = Provider(tmp_path, answers, saved, env, tls)
            stack.enter_context(started.server)
            return started

        yield start
