"""Taking secrets out of text."""

from collections.abc import Iterable

SHORTEST_SECRET = 8
"""A shorter value, such as `1` or `test`, would blank out ordinary text."""


def blank(text: str, secrets: Iterable[str], mark: str = "[secret]") -> str:
    # Longest first, as one secret may hold another.
    for secret in sorted(set(secrets), key=lambda secret: (-len(secret), secret)):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, mark)
    return text
