"""The writer: makes a report of the findings. It sees no source, so it has nothing else to cite."""

import re

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research import review
from engine.core.research.findings import CorrectionNote, Research, ResearchReport
from engine.core.research.run import ResearchRun
from engine.llm.context import estimate_tokens
from engine.llm.replies import UnusableReply
from engine.research import citations
from states.conversation import Conversation, Role
from states.tools import Tools


class Note(Frozen):
    conclusion: str = Field(description="its id, such as C1")
    text: str


class Manuscript(Frozen):
    title: str
    body: str = Field(description="Markdown")
    corrections: list[Note] = Field(default_factory=list)


def write(tools: Tools[ResearchRun]) -> ResearchReport:
    run, research = tools.run, tools.run.research
    faults = review.open_faults(run)
    room = tools.room("executor", 0.4 if faults else 0.7, 60_000)
    conversation = Conversation(
        tools,
        Role("executor", "research/roles/writer", Manuscript),
        run=run,
        research=research,
        faults=faults,
        quotes=sum(estimate_tokens(f"{f.claim} {f.source} {f.quote}") for f in research.standing) <= room,
        room=room,
    )
    written = conversation.answer(lambda reply: _check(run, _report(research, reply)))
    return _report(research, written)


def _report(research: Research, written: Manuscript) -> ResearchReport:
    body = citations.tidy(re.sub(r"\A\s*# .*\n", "", written.body))  # The title is set apart.
    texts = {note.conclusion.strip().upper(): citations.tidy(note.text) for note in written.corrections}
    notes = tuple(
        CorrectionNote(conclusion=c.id, text=texts[c.id]) for c in research.to_be_noted if c.id in texts
    )
    cited = (name for text in (body, *(note.text for note in notes)) for name in citations.cited(text))
    return ResearchReport(
        title=written.title.lstrip("# ").strip(), body=body, notes=notes, cited=tuple(dict.fromkeys(cited))
    )


def _check(run: ResearchRun, report: ResearchReport) -> None:
    research = run.research
    urls = [source.origin for source in research.sources if "://" in source.origin]
    standing = [finding.id for finding in research.standing]
    flaws = list(citations.flaws(report.body, standing, urls))
    if not report.title or not report.body:
        flaws.append("The report needs a title and a body.")
    if standing and not citations.cited(report.body):
        flaws.append(f"The body cites nothing. Follow each fact with its finding, as in [{standing[0]}].")
    flaws += (f"`corrections` lacks the note for {name}." for name in review.missing_notes(research, report))
    conflicts = {conflict.id: conflict for conflict in research.settled}
    for note in report.notes:
        flaws += citations.flaws(note.text, [finding.id for finding in research.findings], urls)
        conflict = conflicts[note.conclusion]
        evidence = (*conflict.findings, *(conflict.settlement.believed if conflict.settlement else ()))
        if set(evidence).isdisjoint(citations.cited(note.text)):
            flaws.append(f"The note for {conflict.id} must cite the new evidence, as in [{evidence[0]}].")
    if review.open_faults(run) and report == research.report:
        flaws.append("This is the draft that the faults were found in. Change it to mend them.")
    if flaws:
        raise UnusableReply("\n".join(list(dict.fromkeys(flaws))[:10]))
