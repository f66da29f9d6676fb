"""What a call used, in tokens and in dollars."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from engine.core.chat import Message, Price, Profile, Role, Usage
from engine.llm.context import estimate_tokens, prompt_tokens
from engine.llm.faults import dig
from engine.settings import Settings


def usage_of(
    data: Any, messages: Sequence[Message], generated: str, profile: Profile, base_url: str
) -> Usage:
    """From a response of either API. Counts that it lacks are estimated."""

    def count(*names: str) -> int:
        found = (dig(data, "usage", *name.split(".")) for name in names)
        return next((each for each in found if isinstance(each, int) and each > 0), 0)

    read = count("prompt_tokens", "input_tokens")
    prompt = read or prompt_tokens(messages)
    cached = count(
        "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "prompt_cache_hit_tokens"
    )
    stored = count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens")
    reasoning = count("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens")
    completion = count("completion_tokens", "output_tokens") or estimate_tokens(generated)
    # Some providers bill reasoning, but leave it out of the completion's count.
    if read and (total := count("total_tokens")):
        completion = max(completion, total - read)
    if reasoning > completion:
        completion += reasoning
    usage = Usage(
        calls=1,
        prompt_tokens=prompt,
        completion_tokens=completion,
        cached_tokens=min(cached, prompt),
        reasoning_tokens=reasoning,
    )
    usd = _billed(dig(data, "usage"))
    if usd is None and profile.price:
        usd = profile.price.of(usage)
    # The response names the real model behind an alias or a deployment.
    for model in (dig(data, "model"), profile.model):
        if usd is None and isinstance(model, str):
            usd = _listed(usage, model, base_url, stored=stored, tier=dig(data, "service_tier"))
    return usage.but(usd=usd)


def priced(profile: Profile, settings: Settings, role: Role, *, needed: bool) -> Profile:
    """With the listed price if the user gave none, for a budget that must be checked before a call."""
    if profile.price or not needed:
        return profile
    # A thousand tokens, since long prompts can have a rate of their own.
    samples = (Usage(prompt_tokens=1000), Usage(completion_tokens=1000))
    read, written = (_listed(each, profile.model, settings.endpoint(role).base_url) for each in samples)
    if read is None or written is None:
        return profile
    return profile.but(price=Price(input=read * 1000, output=written * 1000))


def _billed(usage: Any) -> float | None:
    cost = dig(usage, "cost")
    amounts: list[Any] = [cost.get("total_cost") if isinstance(cost, dict) else cost]
    if dig(usage, "is_byok"):
        # With the user's own key at OpenRouter, `cost` is only its fee.
        amounts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    known = all(type(each) in (int, float) and 0 <= each < math.inf for each in amounts)
    return sum(amounts) if known else None


def _listed(usage: Usage, model: str, base_url: str, *, stored: int = 0, tier: object = None) -> float | None:
    """By the list that genai-prices was released with. The same model elsewhere has another price."""
    if not base_url.startswith("https://"):
        return None  # No listed provider is served so, and the list is slow to load.
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=min(stored, usage.prompt_tokens - usage.cached_tokens),
        output_tokens=usage.completion_tokens,
    )
    context = {"service_tier": tier} if isinstance(tier, str) else None
    with suppress(LookupError, ValueError):
        return float(
            genai_prices.calc_price(
                tokens, model, provider_api_url=base_url, price_context=context
            ).total_price
        )
    return None
