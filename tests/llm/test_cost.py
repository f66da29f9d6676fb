import sys

import pytest

from engine.core.chat import Profile, Usage
from engine.llm.cost import priced, usage_of
from engine.settings import OPENAI_URL, load_settings
from tests.support.model_server import Raw, Stream, completion, delta

PRICE = "price: {input: 2, output: 10, cached_input: 0.5}"
COUNTS = {"prompt_tokens": 1000, "completion_tokens": 100}
CACHED = COUNTS | {"prompt_tokens_details": {"cached_tokens": 800}}


def profile(model):
    return Profile(model=model, context_tokens=8000, output_tokens=1000)


@pytest.mark.parametrize(
    ("billed", "usd"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.25}}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, 1.05),
        ({"cost": -1}, 0.003),
        ({"cost": "free"}, 0.003),
    ],
)
def test_the_providers_own_cost_comes_first(provider, billed, usd):
    it = provider(Stream([delta("{}", finish_reason="stop"), {"usage": COUNTS | billed}]), saved=PRICE)
    assert it.ask().usage.usd == pytest.approx(usd)


@pytest.mark.parametrize(
    "usage",
    [
        CACHED | {"completion_tokens_details": {"reasoning_tokens": 60}},
        {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 800},
            "output_tokens": 100,
            "output_tokens_details": {"reasoning_tokens": 60},
        },
        {
            "prompt_tokens": 1000,
            "prompt_cache_hit_tokens": 800,
            "completion_tokens": 40,
            "completion_tokens_details": {"reasoning_tokens": 60},
        },
    ],
)
def test_cached_and_reasoning_tokens_are_counted_once(provider, usage):
    used = provider(Raw(200, completion("{}") | {"usage": usage}), saved=PRICE).ask().usage
    assert (used.tokens, used.cached_tokens, used.reasoning_tokens) == (1100, 800, 60)
    assert used.usd == pytest.approx(0.0018)
    assert (used + used).cached_tokens == 1600


@pytest.mark.parametrize(
    ("asked", "answered", "url", "usd"),
    [
        ("gpt-4o-mini", None, OPENAI_URL, pytest.approx(0.00015)),
        ("my-deployment", "gpt-4o-mini-2024-07-18", OPENAI_URL, pytest.approx(0.00015)),
        ("unheard-of", None, OPENAI_URL, None),
        ("gpt-4o-mini", None, "https://127.0.0.1/v1", None),
    ],
)
def test_a_listed_price_is_for_one_model_at_one_provider(asked, answered, url, usd):
    assert usage_of({"model": answered, "usage": CACHED}, (), "", profile(asked), url).usd == usd


def test_the_list_is_loaded_only_when_it_is_needed(provider, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert provider("{}", ENGINE_MODEL="gpt-4o-mini").ask().usage.usd is None
    assert usage_of({"usage": {"cost": 1}}, (), "", profile("gpt-4o-mini"), OPENAI_URL).usd == 1
    settings = load_settings({"ENGINE_HOME": str(tmp_path)})
    assert priced(profile("gpt-4o-mini"), settings, "planner", needed=False).price is None


def test_a_budget_in_dollars_can_use_the_listed_price(tmp_path):
    settings = load_settings({"ENGINE_HOME": str(tmp_path)})
    price = priced(profile("gpt-4o-mini"), settings, "planner", needed=True).price
    assert (price.input, price.output) == pytest.approx((0.15, 0.6))


def test_usage_that_was_stored_without_the_details_still_opens():
    stored = Usage.model_validate_json(
        '{"calls": 1, "prompt_tokens": 5, "completion_tokens": 2, "usd": null}'
    )
    assert (stored.tokens, stored.cached_tokens, stored.usd) == (7, 0, None)
