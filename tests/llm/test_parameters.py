import json

import pytest

from engine.errors import InputError
from tests.support.provider import error


def test_no_parameter_is_sent_unless_it_is_set(provider):
    it = provider("{}")
    it.ask()
    assert not {"temperature", "reasoning_effort"} & it.server.requests[0].keys()


def test_a_roles_parameters_go_over_the_top_levels(provider):
    saved = """
temperature: 0.7
reasoning_effort: high
extra_body: {provider: {sort: price, zdr: true}}
roles:
  critic: {temperature: 0, reasoning_effort: none, extra_body: {provider: {sort: latency}}}
"""
    it = provider("{}", saved=saved)
    it.ask()
    it.ask(role="critic")
    assert [
        (body["temperature"], body["reasoning_effort"], body["provider"]) for body in it.server.requests
    ] == [
        (0.7, "high", {"sort": "price", "zdr": True}),
        (0, "none", {"sort": "latency", "zdr": True}),
    ]


def test_extra_body_keeps_the_types_that_were_written(provider):
    it = provider("{}", saved="extra_body: {x: {think: False, top_p: 0.90, k: 20, id: '7', stop: [End, no]}}")
    it.ask()
    sent = json.dumps(it.server.requests[0]["x"])
    assert sent == '{"think": false, "top_p": 0.9, "k": 20, "id": "7", "stop": ["End", "no"]}'


def test_one_servers_extra_body_is_not_sent_to_another(provider):
    other = provider("{}").server
    provider("{}", saved=f"extra_body: {{top_k: 1}}\nroles:\n  planner:\n    base_url: {other.url}").ask()
    assert "top_k" not in other.requests[0]


def test_extra_body_cannot_replace_the_prompt(provider):
    with pytest.raises(InputError, match=r"settings.yaml:1: extra_body: cannot set messages"):
        provider("{}", saved="extra_body: {messages: []}").ask()


def test_an_effort_that_is_refused_is_never_dropped(provider):
    refusal = error(400, "Unsupported value: 'reasoning_effort' does not support 'hihg'")
    it = provider(
        lambda body: refusal if "reasoning_effort" in body else "{}", saved="reasoning_effort: hihg"
    )
    assert "does not support 'hihg'" in it.halt()
