"""Recall from a research memory, and the judge of conflicts, on claims with labelled evidence.

python -m benchmarks.memory recall DATA [--sizes 10000 100000] [--base-url URL --model EMBEDDINGS]
python -m benchmarks.memory judge DATA --base-url URL --model NAME --answers FILE [--sample 60] [--seed 1]

DATA has a JSON object on each line, with `id`, `claim`, `evidence` and `label`, as VitaminC does. The claims
are the memory, and each piece of evidence is a new finding. Only the label `refutes` is a conflict.
"""

import argparse
import json
import random
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.core.chat import Request
from engine.core.conclusion import Conclusion, Lesson, Statement
from engine.core.frozen import digest
from engine.core.research import ResearchFinding
from engine.errors import Halt
from engine.files.settings import Override
from engine.llm.client import LiveModel
from engine.llm.replies import UnusableReply, strict_schema
from engine.research.memory import Memory
from engine.research.recall import Embedder, embedder_of, recall
from engine.settings import Settings, load_settings
from engine.store import crew, open_store
from states.roles.judge import Comparison, comparison_prompt
from states.tools import understand

Row = dict[str, str]


def measure_recall(rows: Sequence[Row], sizes: Sequence[int], seed: int, embedder: Embedder | None) -> None:
    """The claims alone, and then among made-up ones: 16 words drawn at random from the data's own text."""
    chance = random.Random(seed)
    words = [word for row in rows for word in f"{row['claim']} {row['evidence']}".split()]
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings({"ENGINE_HOME": home})
        try:
            redis = open_store(settings).redis
            memory = Memory(redis, "benchmark")
            _remember(memory, [row["claim"] for row in rows])
            wanted = memory.holding([row["claim"] for row in rows])
            print("conclusions  recall at 5    of conflicts  median ms  p95 ms  KB read  ms to read it all")
            for size in (0, *sorted(sizes)):
                while (lacking := size - memory.size()) > 0:
                    _remember(
                        memory, [" ".join(chance.choices(words, k=16)) for _ in range(min(lacking, 2000))]
                    )
                print(_recall_line(redis, memory, rows, wanted, embedder), flush=True)
        finally:
            crew.stop(settings)


def _remember(memory: Memory, claims: Sequence[str]) -> None:
    statements = (Statement(claim=claim, source="data", origin="data", quote=claim) for claim in claims)
    memory.learn(digest(*claims), [Lesson(statement=statement) for statement in statements])


def _recall_line(
    redis: Any, memory: Memory, rows: Sequence[Row], wanted: Sequence[str | None], embedder: Embedder | None
) -> str:
    before, times, hits = redis.info("stats")["total_net_output_bytes"], [], []
    for row, name in zip(rows, wanted, strict=True):
        started = time.perf_counter()
        found = recall(memory, [row["evidence"]], embedder=embedder)[0]
        times.append((time.perf_counter() - started) * 1000)
        hits.append(name in [conclusion.id for conclusion in found])
    read = (redis.info("stats")["total_net_output_bytes"] - before) / len(rows) / 1000
    started = time.perf_counter()
    size = sum(1 for _ in memory)
    whole = (time.perf_counter() - started) * 1000
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    conflicts = [hit for hit, row in zip(hits, rows, strict=True) if row["label"] == "refutes"]
    share = f"{sum(hits)}/{len(hits)} {sum(hits) / len(hits):.1%}  {sum(conflicts):8}/{len(conflicts):<3}"
    return f"{size:11,}  {share}  {median:9.1f}  {slow:6.1f}  {read:7.1f}  {whole:17.0f}"


def measure_judge(rows: Sequence[Row], base_url: str, name: str, context: int, answers: Path) -> str:
    """One pair in each call, with the product's prompt and no second try. A saved answer is reused."""
    settings = _settings(base_url).but(context_tokens=context, output_tokens=300)
    model = LiveModel(settings, name, threading.Event())
    saved = _saved(answers)
    table: Counter[tuple[str, str]] = Counter()
    for number, row in enumerate(rows, 1):
        request = _request(row)
        if (key := digest(name, request)) not in saved:
            reply = model.complete(request)
            try:
                saved[key] = understand(reply, Comparison).pairs[0].relation
            except UnusableReply:
                saved[key] = "unusable"
            with answers.open("a", encoding="utf-8") as file:
                line = {"key": key, "id": row["id"], "relation": saved[key], "reply": reply.text}
                file.write(f"\n{json.dumps(line)}")
            print(f"{number}/{len(rows)} {row['label']}: {saved[key]}", flush=True)
        table[row["label"], saved[key]] += 1
    right = table["refutes", "conflict"]
    raised = sum(count for (_, said), count in table.items() if said == "conflict")
    real = sum(count for (label, _), count in table.items() if label == "refutes")
    cells = (f"{label} judged {said}: {count}" for (label, said), count in sorted(table.items()))
    return "\n".join((*cells, f"{len(rows)} pairs: precision {right}/{raised}, recall {right}/{real}"))


def _settings(base_url: str) -> Settings:
    """No key or setting of the user's is read, so none can reach the endpoint."""
    with tempfile.TemporaryDirectory() as home:
        return load_settings({"ENGINE_HOME": home, "OPENAI_BASE_URL": base_url})


def _request(row: Row) -> Request:
    place: dict[str, Any] = {"source": "data", "origin": "data"}
    old = Conclusion(id="C1", date="", run_id="", claim=row["claim"], quote=row["claim"], **place)
    new = ResearchFinding(id="E1", topic="U1", claim=row["evidence"], quote=row["evidence"], line=1, **place)
    messages = tuple(comparison_prompt([(new, old)]))
    return Request(
        role="verifier", messages=messages, schema_name="Comparison", json_schema=strict_schema(Comparison)
    )


def _saved(answers: Path) -> dict[str, str]:
    saved = {}
    for line in answers.read_text(encoding="utf-8").split("\n") if answers.exists() else ():
        try:
            answer = json.loads(line)
        except ValueError:
            continue  # Cut short by a kill.
        saved[answer["key"]] = answer["relation"]
    return saved


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = parser.add_subparsers(dest="part", required=True)
    recalling, judging = parts.add_parser("recall"), parts.add_parser("judge")
    for part in (recalling, judging):
        part.add_argument("data", type=Path)
        part.add_argument("--seed", type=int, default=1)
        part.add_argument("--base-url", required=part is judging)
        part.add_argument("--model", required=part is judging)
    recalling.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    judging.add_argument("--context", type=int, default=8192)
    judging.add_argument("--answers", type=Path, required=True, help="Run again with this file to resume.")
    judging.add_argument("--sample", type=int, default=60)
    given = parser.parse_args(arguments)
    if bool(given.base_url) != bool(given.model):
        parser.error("--base-url and --model go together")
    rows = [json.loads(line) for line in given.data.read_text(encoding="utf-8").split("\n") if line.strip()]
    if given.part == "recall":
        chosen = given.model and _settings(given.base_url).but(embeddings=Override(model=given.model))
        measure_recall(rows, given.sizes, given.seed, embedder_of(chosen) if chosen else None)
        return
    random.Random(given.seed).shuffle(rows)  # So a larger sample begins with the smaller one.
    try:
        print(measure_judge(rows[: given.sample], given.base_url, given.model, given.context, given.answers))
    except Halt as error:
        raise SystemExit(f"{error} The answers so far are in {given.answers}.") from None


if __name__ == "__main__":
    main()
