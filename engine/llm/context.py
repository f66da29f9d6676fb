"""Keeping a conversation inside a model's context, without knowing its tokenizer."""

import math
import re
import string
from bisect import bisect_right
from collections.abc import Sequence

from engine.core.chat import Message, Profile

MESSAGE_TOKENS = 8
"""What a chat template adds around each message."""

_LEFT_OUT = "\n\n[{count} earlier messages were left out to fit the context.]"
_CUT = "\n[... {count} characters cut ...]\n"

# The cost of each byte of UTF-8, in twentieths of a token. Spaces and small letters merge into words, but
# many tokenizers spend a whole token on a digit or a sign.
_CHEAP = {ord(" "): 2} | dict.fromkeys(string.ascii_lowercase.encode(), 6)
_COSTS = bytes(_CHEAP.get(byte, 20 if byte < 128 else 14) for byte in range(256))
_ENCODED_DATA = re.compile(rb"[A-Za-z0-9+/=]{60,}")
"""Matches base64 or a hash. Its letters do not form words, so each can cost as much as a digit."""


def estimate_tokens(text: str) -> int:
    """Meant to be too high rather than too low, for prose, code, Chinese and encoded data alike."""
    data = _ENCODED_DATA.sub(lambda found: b"0" * len(found[0]), text.encode(errors="replace"))
    costs = data.translate(_COSTS)
    return math.ceil(sum(cost * costs.count(cost) for cost in set(_COSTS)) / 20)


def prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message.text) + MESSAGE_TOKENS for message in messages)


def clip(text: str, tokens: int) -> str:
    """The text's head and tail within `tokens`, with a note of how much is missing between them."""
    if estimate_tokens(text) <= tokens:
        return text
    room = tokens - estimate_tokens(_CUT.format(count=len(text)))
    if room < 0:
        return _head(text, tokens)
    head, tail = _head(text, room // 2), _head(text[::-1], room - room // 2)[::-1]
    # Cut at the end of a line, unless that would lose more than a fifth of what fits.
    if (end := head.rfind("\n")) > len(head) * 0.8:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < len(tail) * 0.2:
        tail = tail[start + 1 :]
    return head + _CUT.format(count=len(text) - len(head) - len(tail)) + tail


def before_the_cut(clipped: str) -> str:
    """The head that `clip` has kept, with the line feed that ends it."""
    return re.split(r"(?<=\n)\[\.\.\. \d+ characters cut", clipped, maxsplit=1)[0]


def _head(text: str, tokens: int) -> str:
    sizes = range(1, min(len(text), tokens * 20 // min(_COSTS)) + 1)
    return text[: bisect_right(sizes, tokens, key=lambda size: estimate_tokens(text[:size]))]


def fit(messages: Sequence[Message], profile: Profile) -> tuple[Message, ...]:
    """The opening (up to the first user message) and as many of the newest turns as leave room to reply."""
    room = profile.context_tokens - profile.output_tokens
    if prompt_tokens(messages) <= room:
        return tuple(messages)
    size = next((at + 1 for at, message in enumerate(messages) if message.speaker == "user"), 1)
    opening, turns = list(messages[:size]), messages[size:]
    note_tokens = estimate_tokens(_LEFT_OUT.format(count=999_999))
    start = _first_kept(turns, room - prompt_tokens(opening) - note_tokens)
    if start:
        opening[-1] = opening[-1].but(text=opening[-1].text + _LEFT_OUT.format(count=start))
    return _clip_longest([*opening, *turns[start:]], room)


def _first_kept(turns: Sequence[Message], room: int) -> int:
    """The index of the oldest turn to keep.

    Servers reuse their work on the start of a prompt that has not changed, so the cut should move seldom.
    We go through the turns in the order in which they were added, and free half of the room each time that
    it overflows. The cut then stays in one place for many calls. Where it can, it falls before an
    assistant's message, since some chat templates require that the speakers alternate.
    """
    costs = [prompt_tokens([turn]) for turn in turns]
    start = used = 0
    for newest, cost in enumerate(costs):
        used += cost
        if used <= room:
            continue
        later = range(start + 1, newest + 1)
        cuts = [at for at in later if turns[at].speaker == "assistant"]
        for cut in cuts or (later if turns[start].speaker != "assistant" else ()):
            used -= sum(costs[start:cut])
            start = cut
            if used <= room // 2:
                break
    return start


def _clip_longest(messages: list[Message], room: int) -> tuple[Message, ...]:
    """Find the largest size for a message at which all of them fit, and clip those that are larger."""
    costs = [estimate_tokens(message.text) for message in messages]
    room -= MESSAGE_TOKENS * len(messages)
    cap = bisect_right(range(1, max(costs) + 1), room, key=lambda cap: sum(min(cost, cap) for cost in costs))
    return tuple(message.but(text=clip(message.text, cap)) for message in messages)
