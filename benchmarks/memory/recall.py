"""How often, how fast and at what cost a piece of evidence recalls its claim."""

import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from engine.core.frozen import digest
from engine.core.research.conclusions import Lesson, Statement
from engine.processes import pools
from engine.research.memory import Memory
from engine.research.recall import Embedder, recall
from engine.settings import load_settings
from engine.store.runs import open_store

Row = dict[str, str]

_HEAD = (
    "conclusions  recall at 5    held out  of conflicts  median ms  p95 ms  CPU ms  KB read  ms to read all"
)


def measure_recall(rows: Sequence[Row], sizes: Sequence[int], seed: int, embedder: Embedder | None) -> None:
    """The claims alone, and then among made-up ones: 16 words drawn at random from the data's own text.

    Every second row is held out: tune on the others.
    """
    chance = random.Random(seed)
    words = [word for row in rows for word in f"{row['claim']} {row['evidence']}".split()]
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings({"ENGINE_HOME": home})
        try:
            redis = open_store(settings).redis
            memory = Memory(redis, "benchmark")
            _remember(memory, [row["claim"] for row in rows])
            wanted = memory.holding([row["claim"] for row in rows])
            print(_HEAD)
            for size in (0, *sorted(sizes)):
                while (lacking := size - memory.size()) > 0:
                    _remember(
                        memory, [" ".join(chance.choices(words, k=16)) for _ in range(min(lacking, 2000))]
                    )
                print(_recall_line(redis, memory, rows, wanted, embedder), flush=True)
        finally:
            pools.stop(settings)


def _remember(memory: Memory, claims: Sequence[str]) -> None:
    statements = (Statement(claim=claim, source="data", origin="data", quote=claim) for claim in claims)
    memory.learn(digest(*claims), [Lesson(statement=statement) for statement in statements])


def _recall_line(
    redis: Any, memory: Memory, rows: Sequence[Row], wanted: Sequence[str | None], embedder: Embedder | None
) -> str:
    recall(memory, [rows[0]["evidence"]], embedder=embedder)  # Each conclusion is embedded once, here.
    before, times, hits = redis.info("stats")["total_net_output_bytes"], [], []
    cpu = time.process_time()
    for row, name in zip(rows, wanted, strict=True):
        started = time.perf_counter()
        found = recall(memory, [row["evidence"]], embedder=embedder)[0]
        times.append((time.perf_counter() - started) * 1000)
        hits.append(name in [conclusion.id for conclusion in found])
    cpu = (time.process_time() - cpu) * 1000 / len(rows)
    read = (redis.info("stats")["total_net_output_bytes"] - before) / len(rows) / 1000
    started = time.perf_counter()
    size = sum(1 for _ in memory)
    whole = (time.perf_counter() - started) * 1000
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    conflicts = [hit for hit, row in zip(hits, rows, strict=True) if row["label"] == "refutes"]
    share = f"{sum(hits)}/{len(hits)} {sum(hits) / len(hits):.1%}  {statistics.mean(hits[1::2]):8.1%}"
    share += f"  {sum(conflicts):8}/{len(conflicts):<3}"
    return f"{size:11,}  {share}  {median:9.1f}  {slow:6.1f}  {cpu:6.1f}  {read:7.1f}  {whole:14.0f}"
