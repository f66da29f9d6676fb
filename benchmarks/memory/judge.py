"""How well a model tells evidence that conflicts with a claim from evidence that does not."""

import json
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.core.chat import Request
from engine.core.frozen import digest
from engine.core.research.conclusions import Conclusion
from engine.core.research.findings import ResearchFinding
from engine.llm.client import LiveModel
from engine.llm.replies import UnusableReply
from engine.llm.shapes import strict_schema
from engine.settings import Settings
from states.conversation import understand
from states.research.roles.judge import COMPARER, Comparison

Row = dict[str, str]


def measure_judge(rows: Sequence[Row], settings: Settings, name: str, answers: Path) -> str:
    """One pair in each call, with the product's prompt and no second try. A saved answer is reused."""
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


def _request(row: Row) -> Request:
    place: dict[str, Any] = {"source": "data", "origin": "data"}
    old = Conclusion(id="C1", date="", run_id="", claim=row["claim"], quote=row["claim"], **place)
    new = ResearchFinding(id="E1", topic="U1", claim=row["evidence"], quote=row["evidence"], line=1, **place)
    messages = tuple(COMPARER.opening(pairs=[(new, old)]))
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
