"""Finding the current conclusions that a text may bear on."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import compress, pairwise
from threading import Event
from typing import NamedTuple

from engine import llm
from engine.core.research.conclusions import Conclusion
from engine.research import onnx
from engine.research.memory import Memory, indexed
from engine.research.terms import terms
from engine.settings import Settings

POSTINGS = 10_000
"""The most index entries that one text reads, however large the memory is."""
SHORTLIST = 100

_FAINT = 0.25
"""A match below this share of the best one's score has only a stray word in common."""
_PHRASE = 0.5
"""What two terms gain by being neighbours in both texts."""
_WORDS = 0.15
"""What the best match by words adds to a cosine."""
_EMBED_AT_ONCE = 256
_BITS = bytes.maketrans(b"01", b"\0\1")


class Embedder(NamedTuple):
    model: str
    embed: Callable[[Sequence[str]], Sequence[Sequence[float]]]


def embedder_of(settings: Settings, stop: Event | None = None) -> Embedder | None:
    if (model := settings.embedding_model) is None:
        return None
    if model.startswith(onnx.PREFIX):
        return Embedder(model, lambda texts: onnx.embed(model.removeprefix(onnx.PREFIX), texts, stop))
    return Embedder(model, lambda texts: llm.embed(settings, texts, stop) or ())


def recall(
    memory: Memory, texts: Sequence[str], most: int = 5, embedder: Embedder | None = None
) -> list[list[Conclusion]]:
    """Returns the related conclusions for each text, the best first."""
    if not texts or not (size := memory.size()):
        return [[] for _ in texts]
    if embedder is None:
        by_words = (_by_words(memory, size, text) for text in texts)
        return [[each for each, share in shares.items() if share >= _FAINT][:most] for shares in by_words]
    vectors = embedder.embed(texts)
    sketches = _sketches(memory, size, embedder, len(vectors[0]))
    return [_by_both(memory, size, *each, sketches)[:most] for each in zip(texts, vectors, strict=True)]


def _by_words(memory: Memory, size: int, text: str, also: Sequence[str] = ()) -> dict[Conclusion, float]:
    """BM25, as a share of the best score, best first. The rarest terms choose, and every term then scores."""
    asked = terms(text)
    words = list(dict.fromkeys(asked))
    counts = memory.link.for_each(words, lambda pipe, term: pipe.zcard(memory.key("term", term)))
    rarest = sorted((count, term) for count, term in zip(counts, words, strict=True) if count)
    weight = {term: math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5)) for count, term in rarest}
    taken, left = {}, POSTINGS
    for count, term in rarest:
        if left:
            taken[term] = min(count, left)
            left -= taken[term]
    lists = memory.link.for_each(taken, lambda pipe, t: pipe.zrange(memory.key("term", t), 0, taken[t] - 1))
    rough: dict[bytes, float] = defaultdict(float)
    for term, members in zip(taken, lists, strict=True):
        for member in members:
            rough[member] += weight[term]
    chosen = [name.decode() for name in heapq.nlargest(SHORTLIST, rough, key=rough.__getitem__)]
    held = {each: indexed(each) for each in memory.many([*{*chosen, *also}]) if each.status == "current"}
    usual, phrases = sum(map(len, held.values())) / max(len(held), 1) or 1, set(pairwise(asked))

    def score(own: list[str]) -> float:
        damping = 1.2 * (0.25 + 0.75 * len(own) / usual)
        alone = sum(weight.get(term, 0) * count / (count + damping) for term, count in Counter(own).items())
        together = sum(weight.get(term, 0) for pair in phrases.intersection(pairwise(own)) for term in pair)
        return alone + _PHRASE * together / (1 + damping)

    scores = {each: score(own) for each, own in held.items()}
    ranked = sorted(scores, key=lambda each: (-scores[each], _place(each)))
    return {each: scores[each] / (scores[ranked[0]] or 1) for each in ranked}


def _by_both(
    memory: Memory, size: int, text: str, vector: Sequence[float], sketches: list[int]
) -> list[Conclusion]:
    """Words and Hamming distance each choose a shortlist. Words and the whole vector then score both."""
    asked, total, whole = _signs(vector), sum(vector), sum(map(abs, vector)) or 1

    def cosine(place: int) -> float:
        """Estimates the cosine from the signs of a conclusion's embedding, which are all that is stored."""
        bits = f"{sketches[place]:0{len(vector)}b}".encode().translate(_BITS)
        return (2 * sum(compress(vector, bits)) - total) / whole

    distances = [(asked ^ sketch).bit_count() for sketch in sketches]
    near = heapq.nsmallest(5 * SHORTLIST, range(len(sketches)), key=distances.__getitem__)
    shares = _by_words(memory, size, text, [f"C{at + 1}" for at in heapq.nlargest(SHORTLIST, near, cosine)])
    # Another run may have added a conclusion since the sketches were read.
    known = (each for each in shares if _place(each) < len(sketches))
    return sorted(known, key=lambda each: -cosine(_place(each)) - _WORDS * shares[each])


def _sketches(memory: Memory, size: int, embedder: Embedder, dimensions: int) -> list[int]:
    """The signs of every conclusion's embedding. They are kept as one string, in order of id."""
    key, width = memory.key("signs", embedder.model, str(dimensions)), -(-dimensions // 8)

    def embedded(start: int) -> bytes:
        ids = [f"C{place + 1}" for place in range(start, min(start + _EMBED_AT_ONCE, size))]
        vectors = embedder.embed([conclusion.claim for conclusion in memory.many(ids)])
        made = b"".join(_signs(vector).to_bytes(width) for vector in vectors)
        memory.call(lambda redis: redis.setrange(key, start * width, made))
        return made

    stored: bytes = memory.call(lambda redis: redis.get(key)) or b""
    stored += b"".join(map(embedded, range(len(stored) // width, size, _EMBED_AT_ONCE)))
    return [int.from_bytes(stored[at : at + width]) for at in range(0, len(stored), width)]


def _signs(vector: Sequence[float]) -> int:
    return int("".join("01"[number > 0] for number in vector), 2)


def _place(conclusion: Conclusion) -> int:
    return int(conclusion.id[1:]) - 1
