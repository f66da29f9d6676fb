import json

import pytest

from engine.errors import Halt
from engine.research.fetch import Limits
from engine.research.search import search
from engine.settings import load_settings
from tests.support.research import site

DOWN = [["brave", "Suspended: too many requests"], ["duckduckgo", "CAPTCHA"]]


def searxng(results, unresponsive):
    answer = {"results": [{"url": url} for url in results], "unresponsive_engines": unresponsive}
    with site({"/search": json.dumps(answer).encode()}) as server:
        load_settings().file.write_text(f"search: {{service: searxng, base_url: '{server.url}'}}")
        return [hit.url for hit in search(load_settings(), "maps", Limits(seconds=30, megabytes=1))]


def test_no_results_from_engines_that_did_not_answer_is_a_failed_search():
    with pytest.raises(Halt, match=r"brave \(Suspended: too many requests\), duckduckgo \(CAPTCHA\)"):
        searxng([], DOWN)
    assert (searxng([], []), searxng(["found"], DOWN)) == ([], ["found"])
