"""Recall from a research memory, and the judge of conflicts, on claims with labelled evidence.

python -m benchmarks.memory recall DATA [--sizes 10000 100000] [--model EMBEDDINGS [--base-url URL]]
python -m benchmarks.memory judge DATA --base-url URL --model NAME --answers FILE [--sample 60] [--seed 1]

DATA has a JSON object on each line, with `id`, `claim`, `evidence` and `label`, as VitaminC does. The claims
are the memory, and each piece of evidence is a new finding. Only the label `refutes` is a conflict.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.memory.judge import measure_judge
from benchmarks.memory.recall import measure_recall
from engine.errors import Halt
from engine.files.settings import Override
from engine.research import onnx
from engine.research.recall import embedder_of
from engine.settings import Settings, load_settings


def _settings(base_url: str) -> Settings:
    """No key or setting of the user's is read, so none can reach the endpoint."""
    with tempfile.TemporaryDirectory() as home:
        return load_settings({"ENGINE_HOME": home, "OPENAI_BASE_URL": base_url})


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
    local = (given.model or "").startswith(onnx.PREFIX) and given.part == "recall"
    if not local and bool(given.base_url) != bool(given.model):
        parser.error("--base-url and --model go together")
    rows = [json.loads(line) for line in given.data.read_text(encoding="utf-8").split("\n") if line.strip()]
    if given.part == "recall":
        chosen = given.model and _settings(given.base_url or "").but(embeddings=Override(model=given.model))
        measure_recall(rows, given.sizes, given.seed, embedder_of(chosen) if chosen else None)
        return
    random.Random(given.seed).shuffle(rows)  # So a larger sample begins with the smaller one.
    settings = _settings(given.base_url).but(context_tokens=given.context, output_tokens=300)
    try:
        print(measure_judge(rows[: given.sample], settings, given.model, given.answers))
    except Halt as error:
        raise SystemExit(f"{error} The answers so far are in {given.answers}.") from None


if __name__ == "__main__":
    main()
