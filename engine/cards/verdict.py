"""The result of `engine probe`, as text, as YAML or JSON, and as the ledger that is written into a card."""

import json
import sys
from io import StringIO
from textwrap import indent
from typing import Any, Literal

from ruamel.yaml import YAML

from engine.cards.card import LEDGER, Card
from engine.core.chat import UsageView
from engine.core.frozen import Frozen
from engine.core.machine import Trigger
from engine.core.probe.ledger import Finding, Ledger, Status
from engine.core.run import Run

EXIT_CODES = {"passed": 0, "failed": 1, "blocked": 3}

_FIRST_KEYS = ("id", "status", "defect_class", "level", "claim", "evidence", "proposed_action")
_INTERNAL_KEYS = ("mark", "subject")
_OUTPUT_LENGTH = 1000


class ProbeResult(Frozen):
    status: Literal["passed", "failed", "blocked"]
    decision: str
    reason: str
    question: str | None = None
    may_write: tuple[str, ...] = ()
    """The scope of the pass, if one was granted."""
    scripted: bool
    usage: UsageView
    probe_ledger: Ledger


class UnfinishedProbe(Frozen):
    """A limit or a provider stopped the probe before it had decided."""

    status: Literal["blocked"] = "blocked"
    reason: str
    probe_ledger: None = None


def verdict_of(run: Run) -> ProbeResult | UnfinishedProbe:
    decided = run.decision
    if decided is None or (run.block and decided.decision is not Trigger.BLOCKED):
        return UnfinishedProbe(reason=run.reason)
    # The result has one ledger. A suspicion that was looked at again is replaced by what that found.
    first, last = [ledger for ledger in run.ledgers if not ledger.gathered][-1], run.ledgers[-1]
    regraded = {finding.regrades: finding for finding in last.findings}
    return ProbeResult(
        status="blocked" if run.block else "passed" if decided.decision is Trigger.PASS else "failed",
        decision=decided.decision.value,
        reason=decided.reason,
        question=run.block.question if run.block else None,
        scripted=run.options.replay is not None,
        usage=UsageView.of(run.total_usage),
        probe_ledger=last.but(findings=[regraded.get(finding.id, finding) for finding in first.findings]),
    )


def printed(verdict: ProbeResult | UnfinishedProbe, form: Literal["text", "yaml", "json"]) -> str:
    if form == "text":
        return as_text(verdict) if isinstance(verdict, ProbeResult) else ""
    data = as_data(verdict) if isinstance(verdict, ProbeResult) else verdict.model_dump()
    return json.dumps(data) if form == "json" else as_yaml(data).rstrip("\n")


def as_data(verdict: ProbeResult) -> dict[str, Any]:
    """Each finding has its most important keys first, and leaves out those that have no value."""
    ledger = verdict.probe_ledger.model_dump(mode="json", exclude_none=True, exclude={"pointer"})
    ledger["findings"] = [
        {key: finding[key] for key in (*_FIRST_KEYS, *finding) if key not in _INTERNAL_KEYS}
        for finding in ledger["findings"]
    ]
    for result in (finding["result"] for finding in ledger["findings"] if "result" in finding):
        result["output"] = result["output"][-_OUTPUT_LENGTH:]
        del result["after"], result["seconds"], result["command"]
    return verdict.model_dump(mode="json") | {LEDGER: ledger}


def as_yaml(data: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = False, sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.sort_base_mapping_type_on_output = False
    # Each text is kept on one line, so that a model's words cannot end the fenced block or front matter.
    yaml.representer.add_representer(str, _represent)
    yaml.dump(data, text)
    return text.getvalue()


def _represent(representer: Any, text: str) -> Any:
    return representer.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


def as_text(verdict: ProbeResult) -> str:
    ledger = verdict.probe_ledger
    depth = f"full probe ({'; '.join(ledger.risk)})" if ledger.risk else "light probe"
    lines = [f"{ledger.target}: {depth}{', on scripted replies' * verdict.scripted}", ""]
    for finding in sorted(ledger.findings, key=lambda finding: finding.status is not Status.ISSUE):
        lines.append(f"{finding.id} {finding.status} ({finding.defect_class}): {_one_line(finding.claim)}")
        lines += [indent(line, "   ") for line in _details(finding)]
    lines += ["", f"{verdict.status.capitalize()}. {_one_line(verdict.reason)}"]
    if verdict.question:
        lines.append(f"Ask the user: {_one_line(verdict.question)}")
    if packet := ledger.resume_packet:
        back = f"{', '.join(packet.return_to.requirements)} of plan version {packet.plan_version}"
        lines.append(
            f"Return to {back}. Next allowed action: {packet.next_allowed_action} ({verdict.decision})."
        )
    if verdict.may_write:
        lines.append(f"Until the plan changes, the hook allows writes to {', '.join(verdict.may_write)}.")
    return "\n".join(lines)


def _details(finding: Finding) -> list[str]:
    evidence, lines = finding.evidence, []
    if evidence.quote:
        lines.append(f"{evidence.path}{f':{finding.line}' if finding.line else ''}: {evidence.quote}")
    if evidence.case:
        lines.append(f"Case: {evidence.case}")
    if evidence.command:
        lines.append(f"$ {evidence.command}")
    if finding.result and finding.status is Status.ISSUE:
        lines.append(finding.result.output.strip()[-_OUTPUT_LENGTH:])
    return [*lines, f"{f'{evidence.requirement}: ' if evidence.requirement else ''}{finding.reason}"]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def with_ledger(card: Card, verdict: ProbeResult) -> str:
    """The card's text, with this ledger in place of any that it had."""
    data, text = {LEDGER: as_data(verdict)[LEDGER]}, card.text
    block, span = as_yaml(data).rstrip("\n"), card.ledger_span
    keys = [key for key, _ in card.keys.values()]
    head = card.in_place(card.head)
    margin = head[head.rfind("\n", 0, keys[0].start) + 1 : keys[0].start] if keys else ""
    in_braces = head.lstrip().startswith("{")
    if in_braces:
        block = json.dumps(data, indent=2, ensure_ascii=False)[1:-1].strip()
    else:
        block = block.replace("\n", f"\n{margin}") if span or card.is_data else block
    if span:
        return text[: span.start] + block + text[span.end :]
    if card.fence:
        return text[: card.fence.start("text")] + as_yaml(data) + text[card.fence.end("text") :]
    if not card.is_data:
        return f"{text.rstrip()}\n\n```yaml\n{as_yaml(data)}```\n"
    if in_braces:
        return f"{text[: text.rindex('}')].rstrip().removesuffix(',')},\n  {block}\n}}\n"
    kept = text.rstrip().removesuffix("\n...").removesuffix("\n---")
    return f"{kept}\n{margin}{block}\n"
