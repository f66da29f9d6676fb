"""Answers that real providers give, and that OpenAI's own documentation does not foresee."""

import json

import pytest

from engine.core.chat import Reply, Usage
from engine.llm.replies import spent_on_reasoning
from tests.support.model_server import DONE, Raw, Stream, completion, delta, response
from tests.support.provider import error

JSON = '{"ready": true}'
THOUGHT = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": JSON}]}


@pytest.mark.parametrize(
    ("api", "answer"),
    [
        ("chat", Raw(200, completion("", reasoning_content=JSON))),
        ("chat", Raw(200, completion(None, reasoning=JSON))),
        ("chat", Stream([delta(reasoning_content=JSON), delta("\n\n", finish_reason="stop"), DONE])),
        ("responses", Raw(200, response("", output=[THOUGHT]))),
    ],
)
def test_an_answer_that_is_filed_under_reasoning_is_read_in_one_call(provider, api, answer):
    it = provider(answer, saved=f"api: {api}")
    assert (it.ask().text, len(it.server.requests)) == (JSON, 1)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (completion("{}", reasoning_content=JSON), "{}"),
        (completion("", reasoning_content=f"Perhaps {JSON}. No, that is wrong."), ""),
        (completion("", reasoning_content=JSON, finish_reason="length"), ""),
    ],
)
def test_a_draft_in_the_reasoning_is_not_the_answer(provider, body, text):
    assert provider(Raw(200, body)).ask().text == text


@pytest.mark.parametrize(
    ("text", "finish", "reasoning", "blamed"),
    [
        (None, "length", 0, True),
        ("<think>Perhaps {", "length", 0, True),
        ('{"ready', "length", 990, True),
        ('{"ready', "length", 10, False),
        ('<think>Yes.</think>{"ready', "length", 0, False),
        (None, "content_filter", 0, False),
        (JSON, "stop", 990, False),
    ],
)
def test_reasoning_is_blamed_only_when_it_took_the_room(provider, text, finish, reasoning, blamed):
    usage = {"completion_tokens": 1000, "completion_tokens_details": {"reasoning_tokens": reasoning}}
    answer = Raw(200, completion(text, finish_reason=finish) | {"usage": usage})
    assert spent_on_reasoning(provider(answer).ask()) == blamed


def test_reasoning_that_keeps_using_up_the_limit_blocks_the_run_and_names_the_setting(calc):
    spent = Reply(text="", model="fake", usage=Usage(calls=1), cut_off=True)
    bench = calc(executor=[spent] * 9)
    run = bench.go()
    assert run.status == "blocked" and "executor's reasoning" in run.reason and "output_tokens" in run.reason
    prompts = bench.model.prompts("executor")
    assert len(prompts) == run.task.budget.retries + 1 and "Think less" in prompts[1]


def test_a_response_that_fills_the_limit_is_cut_off_whatever_its_status(provider):
    answer = Raw(200, response("{", usage={"output_tokens": 20}))
    replies = [provider(answer, saved=f"api: responses\noutput_tokens: {limit}").ask() for limit in (20, 21)]
    assert [reply.cut_off for reply in replies] == [True, False]


def exhausted(delay, message="You exceeded your current quota."):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return {"error": {"code": 429, "message": message, "details": details}}


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (Raw(429, exhausted("37s")), 37),
        (Raw(429, [exhausted("37s", "You exceeded your current quota. Please retry in 37.8s.")]), 37.8),
        (Raw(429, exhausted("0s")), 1),
        (Raw(429, exhausted("37s"), {"Retry-After": "5"}), 5),
        (error(200, "Provider error", code=429, metadata={"raw": json.dumps(exhausted("9s"))}), 9),
    ],
)
def test_a_delay_in_the_body_is_waited_for(provider, answer, seconds):
    it = provider(answer, "{}")
    assert (it.ask().text, it.stop.waits) == ("{}", [seconds])


def test_only_the_model_that_refuses_a_schema_goes_without(provider):
    def answer(body):
        refuses = body["model"] == "old" and body["response_format"]["type"] == "json_schema"
        return error(400, "json_schema is not supported") if refuses else "{}"

    it = provider(answer, saved="roles: {critic: old}")
    for role in ("critic", "planner", "critic"):
        it.ask(role=role)
    sent = [f"{body['model']} {body['response_format']['type']}" for body in it.server.requests]
    assert sent == ["old json_schema", "old json_object", "m json_schema", "old json_object"]
