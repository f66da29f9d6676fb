"""Finding the current conclusions that a text may bear on."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from threading import Event
from typing import NamedTuple

from engine import llm
from engine.core.research.conclusions import Conclusion
from engine.research.memory import Memory, indexed
from engine.research.terms import terms
from engine.settings import Settings

POSTINGS = 3000
"""The most index entries that one text reads, however large the memory is."""
SHORTLIST = 50

_FAINT = 0.25
"""A match below this share of the best one's score has only a stray word in common."""
_USUAL_LENGTH = 25
_EMBED_AT_ONCE = 256


class Embedder(NamedTuple):
    model: str
    embed: Callable[[Sequence[str]], Sequence[Sequence[float]]]


def embedder_of(settings: Settings, stop: Event | None = None) -> Embedder | None:
    if settings.embedding_model is None:
        return None
    return Embedder(settings.embedding_model, lambda texts: llm.embed(settings, texts, stop) or ())


def recall(
    memory: Memory, texts: Sequence[str], most: int = 5, embedder: Embedder | None = None
) -> list[list[Conclusion]]:
    """For each text, the best first. With an embedder, matches by words and by meaning take turns."""
    if not texts or not (size := memory.size()):
        return [[] for _ in texts]
    by_words = [_by_words(memory, size, text, most) for text in texts]
    if embedder is None:
        return by_words
    by_meaning = _by_meaning(memory, size, texts, most, embedder)
    return [_fused(rankings)[:most] for rankings in zip(by_words, by_meaning, strict=True)]


def _by_words(memory: Memory, size: int, text: str, most: int) -> list[Conclusion]:
    """BM25. The rarest terms choose a shortlist, and every term then scores it."""
    words = list(dict.fromkeys(terms(text)))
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
    shortlist = heapq.nlargest(max(SHORTLIST, most), rough, key=rough.__getitem__)
    scored = [(_score(each, weight), each) for each in _current(memory, shortlist)]
    scored.sort(key=lambda pair: (-pair[0], int(pair[1].id[1:])))
    return [conclusion for score, conclusion in scored[:most] if score >= _FAINT * scored[0][0]]


def _score(conclusion: Conclusion, weight: dict[str, float]) -> float:
    words = Counter(indexed(conclusion))
    damping = 1.2 * (0.25 + 0.75 * words.total() / _USUAL_LENGTH)
    return sum(weight.get(term, 0) * count / (count + damping) for term, count in words.items())


def _by_meaning(
    memory: Memory, size: int, texts: Sequence[str], most: int, embedder: Embedder
) -> list[list[Conclusion]]:
    """Hamming distance between the signs of embeddings. The signs are read once, for all of the texts."""
    key = memory.key("sketches", embedder.model)
    stored: dict[bytes, bytes] = memory.call(lambda redis: dict(redis.hscan_iter(key, count=5000)))
    missing = [f"C{number}" for number in range(1, size + 1) if b"C%d" % number not in stored]
    for start in range(0, len(missing), _EMBED_AT_ONCE):
        stored |= _sketch(memory, key, missing[start : start + _EMBED_AT_ONCE], embedder)
    sketches = [(int.from_bytes(sketch), name) for name, sketch in stored.items()]
    found = []
    for vector in embedder.embed(texts):
        asked = int.from_bytes(_signs(vector))
        distances = (((asked ^ sketch).bit_count(), name) for sketch, name in sketches)
        nearest = heapq.nsmallest(max(SHORTLIST, most), distances)
        found.append(_current(memory, [name for _, name in nearest])[:most])
    return found


def _sketch(memory: Memory, key: str, ids: list[str], embedder: Embedder) -> dict[bytes, bytes]:
    conclusions = memory.many(ids)
    vectors = embedder.embed([conclusion.claim for conclusion in conclusions])
    made = {each.id.encode(): _signs(vector) for each, vector in zip(conclusions, vectors, strict=True)}
    memory.call(lambda redis: redis.hset(key, mapping=made))
    return made


def _signs(vector: Sequence[float]) -> bytes:
    return int("".join("01"[number > 0] for number in vector), 2).to_bytes(-(-len(vector) // 8))


def _fused(rankings: Sequence[Sequence[Conclusion]]) -> list[Conclusion]:
    """Reciprocal rank fusion."""
    scores: dict[Conclusion, float] = defaultdict(float)
    for ranking in rankings:
        for rank, conclusion in enumerate(ranking):
            scores[conclusion] += 1 / (60 + rank)
    return sorted(scores, key=lambda conclusion: -scores[conclusion])


def _current(memory: Memory, ids: Sequence[bytes]) -> list[Conclusion]:
    return [each for each in memory.many([name.decode() for name in ids]) if each.status == "current"]
