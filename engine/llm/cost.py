"""What a call used, in tokens and in dollars."""

import math
from collections.abc import Sequence
from typing import Any

from engine.core.chat import Message, Price, Profile, Role, Usage
from engine.llm.context import estimate_tokens, prompt_tokens
from engine.llm.faults import dig
from engine.model_list import listed_cost
from engine.settings import Settings


def usage_of(
    data: Any, messages: Sequence[Message], generated: str, profile: Profile, base_url: str | None
) -> Usage:
    """Reads the usage from the response of any API or program, and estimates the counts that it lacks.

    A program such as Claude Code has no `base_url`. A subscription pays for its calls, so no listed price
    applies to them.
    """
    usage, cache_writes = _tokens(dig(data, "usage"), messages, generated)
    usd = _billed(dig(data, "usage"))
    if usd is None and profile.price:
        usd = profile.price.of(usage, cache_writes)
    # The response names the real model behind an alias or a deployment.
    for model in (dig(data, "model"), profile.model):
        if usd is None and base_url and isinstance(model, str):
            tier = dig(data, "service_tier")
            usd = listed_cost(usage, model, base_url, cache_writes=cache_writes, tier=tier)
    return usage.but(usd=usd)


def priced(profile: Profile, settings: Settings, role: Role, *, needed: bool) -> Profile:
    """The profile with the listed price, if the user gave none and a budget in dollars needs one."""
    if profile.price or profile.cli or not needed:
        return profile
    # The samples are short because a long prompt can have a rate of its own.
    samples = (Usage(prompt_tokens=1000), Usage(completion_tokens=1000))
    read, written = (listed_cost(each, profile.model, settings.endpoint(role).base_url) for each in samples)
    if read is None or written is None:
        return profile
    return profile.but(price=Price(input=read * 1000, output=written * 1000))


def _tokens(reported: Any, messages: Sequence[Message], generated: str) -> tuple[Usage, int]:
    """The counts, and how many of the prompt's tokens were written to the provider's cache."""

    def count(*names: str) -> int:
        found = (dig(reported, *name.split(".")) for name in names)
        return next((each for each in found if isinstance(each, int) and each > 0), 0)

    cache_reads = count(
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
        "cached_input_tokens",
    )
    cache_writes = count(
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
        "cache_write_input_tokens",
    )
    # Anthropic's `input_tokens` leaves out what was read from its cache or written to it. OpenAI's does not.
    read = count("prompt_tokens") or sum(
        map(count, ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"))
    )
    reasoning = count(
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
        "reasoning_output_tokens",
    )
    completion = count("completion_tokens", "output_tokens") or estimate_tokens(generated)
    # Some providers bill reasoning, but leave it out of the completion's count.
    if read and (total := count("total_tokens")):
        completion = max(completion, total - read)
    if reasoning > completion:
        completion += reasoning
    prompt = read or prompt_tokens(messages)
    usage = Usage(
        calls=1,
        prompt_tokens=prompt,
        completion_tokens=completion,
        cached_tokens=min(cache_reads, prompt),
        reasoning_tokens=reasoning,
    )
    return usage, min(cache_writes, prompt - usage.cached_tokens)


def _billed(reported: Any) -> float | None:
    cost = dig(reported, "cost")
    amounts: list[Any] = [cost.get("total_cost") if isinstance(cost, dict) else cost]
    if dig(reported, "is_byok"):
        # When the user brings their own key to OpenRouter, `cost` is only OpenRouter's fee.
        amounts.append(dig(reported, "cost_details", "upstream_inference_cost"))
    known = all(type(each) in (int, float) and 0 <= each < math.inf for each in amounts)
    return sum(amounts) if known else None
