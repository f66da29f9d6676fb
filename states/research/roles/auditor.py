"""A draft is held against its evidence: first by the engine's own checks, and then by the verifier.

The verifier also judges the claims that memory would take, and is asked about nothing twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research import review
from engine.core.research.events import ReportAudited
from engine.core.research.findings import Conflict, Research, ResearchReport, TextFault, Verdict
from engine.core.research.run import ResearchRun
from engine.llm.context import estimate_tokens
from engine.llm.replies import UnusableReply
from engine.research.citations import Sentence, cited_in, sentences
from engine.research.grounding import Evidence
from states.conversation import Conversation, Role
from states.research import lookups
from states.research.roles.judge import model_of
from states.tools import Tools

_TOKENS_FOR_AN_OPENING = 150
_MEND = (
    "Use the source's own figure or words, or cite the finding that has them. "
    "A figure that is worked out must show its inputs."
)


class Ruling(Frozen):
    statement: int
    problem: str | None = Field(default=None, description="if not supported: what the source says instead")
    supported: bool


class Audit(Frozen):
    rulings: list[Ruling] = Field(min_length=1)


class _Statement(NamedTuple):
    key: str
    text: str
    cited: tuple[str, ...]
    under: str = ""


def audit(tools: Tools[ResearchRun], report: ResearchReport) -> ReportAudited:
    research, evidence = tools.run.research, lookups.evidence_of(tools, lookups.library_of(tools))
    drafted = list(_sentences(research, report))
    problems: dict[str, str] = {}
    for sentence, given in drafted:
        # A sentence that cites nothing may sum up any of the rest.
        findings = map(research.finding, cited_in(sentence.block) if sentence.cited else report.cited)
        beside = sentence.block if sentence.cited or cited_in(sentence.block) else report.body
        objections = evidence.objections(sentence.text, findings, beside=beside, given=given)
        if said := "; ".join(dict.fromkeys(objections)):
            problems[sentence.text] = f"{said}. {_MEND}"

    claims = [_Statement(f.id, f"{f.claim} [{f.id}]", (f.id,)) for f in review.candidates(research)]
    cited = [_Statement(each.text, each.text, each.cited, each.under) for each, _ in drafted if each.cited]
    decided = {each.statement for each in research.verdicts} | problems.keys()
    due = {each.key: each for each in (*claims, *cited) if each.key not in decided}
    batches = _batches(tools, evidence, due.values())
    verdicts = tuple(verdict for batch in batches for verdict in _judge(tools, evidence, batch))
    against = research.problems | {each.statement: each.problem for each in verdicts if each.problem}
    problems |= {each.key: against[each.key] for each in cited if each.key in against}

    # A sentence keeps its id from draft to draft, so that a dismissal holds.
    ids = {fault.quote: fault.id for faults in research.audits for fault in faults}
    faults = [
        TextFault(id=ids.setdefault(text, f"S{len(ids) + 1}"), kind="unsupported", problem=why, quote=text)
        for text, why in problems.items()
    ]
    return ReportAudited(faults=tuple(faults), verdicts=verdicts)


def _sentences(research: Research, report: ResearchReport) -> Iterator[tuple[Sentence, str]]:
    """Each with what it may draw on besides its findings."""
    disputed = " ".join(map(_history, research.unresolved))
    for sentence in (*sentences(f"# {report.title}"), *sentences(report.body)):
        # What cites nothing may also tell of a conclusion that has gone.
        yield sentence, disputed if sentence.cited else " ".join(map(_history, research.conflicts))
    conflicts = {conflict.id: conflict for conflict in research.conflicts}
    for note in report.notes:
        history = _history(conflicts[note.conclusion])
        for sentence in sentences(note.text):
            yield sentence._replace(under=f"a note on this, which is taken as given: {history}"), history


def _history(conflict: Conflict) -> str:
    old, reason = conflict.conclusion, conflict.settlement.reason if conflict.settlement else ""
    return f"“{old.claim}” ({old.source} {old.date[:10]}) is {conflict.ending}. {reason} It had: {old.quote}"


def _batches(
    tools: Tools[ResearchRun], evidence: Evidence, due: Iterable[_Statement]
) -> Iterator[list[_Statement]]:
    """Statements on the same findings stay together, so that their evidence is seldom shown twice."""
    research, room = tools.run.research, tools.room(model_of(tools), 0.6, 24_000)
    batch: list[_Statement] = []
    shown: dict[str, int] = {}
    for statement in sorted(due, key=lambda each: max(int(name[1:]) for name in each.cited)):
        findings = map(research.finding, statement.cited)
        own = {f.id: estimate_tokens(" ".join((f.quote, *evidence.setting(f)))) + 30 for f in findings}
        own[f"statement {statement.key}"] = estimate_tokens(statement.text + statement.under) + 30
        own |= {research.finding(name).origin: _TOKENS_FOR_AN_OPENING for name in statement.cited}
        if batch and sum((shown | own).values()) > room:
            yield batch
            batch, shown = [], {}
        batch.append(statement)
        shown |= own
    if batch:
        yield batch


def _judge(tools: Tools[ResearchRun], evidence: Evidence, batch: Sequence[_Statement]) -> list[Verdict]:
    numbers = range(1, len(batch) + 1)

    def check(reply: Audit) -> None:
        given = [each.statement for each in reply.rulings]
        if wrong := [number for number in numbers if given.count(number) != 1]:
            raise UnusableReply(f"Rule on each statement once, from 1 to {len(batch)}. {wrong[0]} is amiss.")
        if bare := [
            each for each in reply.rulings if not each.supported and not (each.problem or "").strip()
        ]:
            raise UnusableReply(f"Statement {bare[0].statement} is not supported, so give its `problem`.")

    cited = dict.fromkeys(name for statement in batch for name in statement.cited)
    conversation = Conversation(
        tools,
        Role(model_of(tools), "research/roles/auditor", Audit, background=False),
        goal=tools.run.task.goal,
        evidence=[(each, *evidence.setting(each)) for each in map(tools.run.research.finding, cited)],
        openings={each.source: evidence.opening(each) for each in map(tools.run.research.finding, cited)},
        statements=batch,
    )
    problems = {
        each.statement: each.problem for each in conversation.answer(check).rulings if not each.supported
    }
    return [Verdict(statement=each.key, problem=problems.get(n)) for n, each in enumerate(batch, 1)]
