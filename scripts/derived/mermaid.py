"""The transition tables as Mermaid diagrams, for the manual."""

import re

from engine.core.kinds import KINDS
from engine.core.machine import IMPOSED
from engine.core.task import KindName


def diagram(kind: KindName) -> str:
    """Without the edges that every working state has."""
    labels: dict[tuple[str, str], list[str]] = {}
    for source, trigger, target in KINDS[kind].table.edges:
        if trigger not in IMPOSED:
            labels.setdefault((source, target), []).append(trigger)
    edges = [f"{source} --> {target}: {', '.join(names)}" for (source, target), names in labels.items()]
    return "\n    ".join(["stateDiagram-v2", f"[*] --> {KINDS[kind].table.initial}", *edges])


def with_diagrams(page: str) -> str:
    """The page with the diagram after each `<!-- diagram: KIND -->` brought up to date."""
    for kind in KINDS:
        marker = f"<!-- diagram: {kind} -->\n```mermaid\n"
        page = re.sub(f"{marker}.*?```", f"{marker}{diagram(kind)}\n```", page, flags=re.DOTALL)
    return page
