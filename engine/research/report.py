"""The finished report: the model's text, with the references, corrections and open points around it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.research.conclusions import Conclusion
from engine.core.research.findings import Conflict, Research, ResearchReport
from engine.core.research.run import ResearchRun
from engine.core.run import Run


class Correction(NamedTuple):
    """What a memory has since made of one of a report's conclusions."""

    conclusion: Conclusion
    successors: Sequence[Conclusion]


class Labels(NamedTuple):
    draft: str
    corrections: str
    superseded: str
    upheld: str
    retired: str
    earlier: str
    one_source: str
    since: str
    open_points: str
    unresolved: str
    text_fault: str
    unread: str
    read_in_part: str
    references: str
    overruled: str


_ENGLISH = Labels(
    draft="This is a draft. It has not passed its review.",
    corrections="Correction notes",
    superseded="superseded",
    upheld="upheld",
    retired="retired",
    one_source="One source ({source}): {claim}",
    since="Since this report was written, these of its conclusions have been corrected:",
    earlier="Earlier conclusion ({date}, {source}): {claim}",
    open_points="Open points",
    unresolved="unresolved. {earlier} Against it: {findings}. To settle: {question}",
    text_fault="in the text: {problem}",
    unread="Sources that could not be read",
    read_in_part="Parts of cited sources that were not read",
    references="References",
    overruled=" (overruled)",
)
_CHINESE = Labels(
    draft="这是草稿，尚未通过审查。",
    corrections="更正说明",
    superseded="已被取代",
    upheld="维持原结论",
    retired="已撤销",
    one_source="一个来源（{source}）：{claim}",
    since="本报告写成之后，其中以下结论已被更正：",
    earlier="原结论（{date}，{source}）：{claim}",
    open_points="未决问题",
    unresolved="尚未解决。{earlier} 相反的证据：{findings}。有待查明：{question}",
    text_fault="文字问题：{problem}",
    unread="无法读取的来源",
    read_in_part="所引来源中未能读取的部分",
    references="引用",
    overruled="（未采信）",
)

_MARKUP = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def report_text(run: Run, corrected: Sequence[Correction] = ()) -> str | None:
    """None until there is a draft. One that has not passed says so, and names its open points."""
    if not isinstance(run, ResearchRun) or (report := run.research.report) is None:
        return None
    research = run.research
    labels = _CHINESE if _is_chinese(report.body) else _ENGLISH
    unread = (f"- {', '.join(map(_text, names))}: {_text(why)}" for why, names in research.skipped.items())
    parts = [
        f"# {_text(report.title)}",
        "" if run.status == "done" else f"> {labels.draft}",
        "\n".join(f"> {line}".strip() for line in _since(research, corrected, labels)),
        report.body,
        _section(labels.corrections, "\n\n".join(_notes(research, report, labels))),
        _section(labels.open_points, "\n".join(_open_points(research, labels))),
        _section(labels.unread, "\n".join(unread)),
        _section(labels.read_in_part, "\n".join(_gaps(research, report))),
        _section(labels.references, "\n".join(_references(research, report, labels))),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _since(research: Research, corrected: Sequence[Correction], labels: Labels) -> Iterator[str]:
    if corrected:
        yield from (labels.since, "")
    for old, successors in corrected:
        quotes = {(each.origin, each.quote) for each in old.support}
        cited = "".join(f"[{f.id}]" for f in research.findings if (f.origin, f.quote) in quotes)
        change = next(each for each in old.changes if each.kind == old.status)
        ending = labels.superseded if old.status == "superseded" else labels.retired
        now = " ".join(f"{each.id}: {_text(each.claim)}" for each in successors) or _text(change.reason)
        yield f"- {_text(old.claim)} {cited} **{old.id}: {ending}** ({change.date[:10]}). {now}"


def _gaps(research: Research, report: ResearchReport) -> Iterator[str]:
    cited = {research.finding(name).origin for name in report.cited}
    for source in research.sources:
        if source.gaps and source.origin in cited:
            counts = ", ".join(f"{_text(what)} ({count})" for what, count in source.gaps)
            yield f"- {_text(source.name)}: {counts}"


def _notes(research: Research, report: ResearchReport, labels: Labels) -> Iterator[str]:
    notes = {note.conclusion: note.text for note in report.notes}
    for conflict in research.settled:
        yield f"### {conflict.id}: {getattr(labels, conflict.ending)}"
        yield f"> {_earlier(conflict, labels)}"
        # A run may halt between settling a conflict and the next draft.
        yield notes.get(conflict.id) or _text(conflict.settlement.reason if conflict.settlement else "")


def _open_points(research: Research, labels: Labels) -> Iterator[str]:
    for conflict in research.unresolved:
        point = labels.unresolved.format(
            earlier=_earlier(conflict, labels),
            findings=" ".join(f"[{name}]" for name in conflict.findings),
            question=_text(conflict.question),
        )
        yield f"- **{conflict.id}** {point}"
    for fault in research.faults:
        quote = f" “{_text(fault.quote)}”" if fault.quote else ""
        yield f"- **{fault.id}** {labels.text_fault.format(problem=_text(fault.problem))}{quote}"


def _references(research: Research, report: ResearchReport, labels: Labels) -> Iterator[str]:
    shown = {
        *report.cited,
        *(name for conflict in research.conflicts for name in (conflict.id, *conflict.findings)),
    }
    overruled = research.overruled
    for finding in research.findings:
        if finding.id in shown:
            mark = labels.overruled if finding.id in overruled else ""
            yield f"- **[{finding.id}]** {_text(finding.place)}{mark}: “{_text(finding.quote)}”"


def _earlier(conflict: Conflict, labels: Labels) -> str:
    conclusion, form = conflict.conclusion, labels.one_source if conflict.between_sources else labels.earlier
    date, source, claim = conclusion.date[:10], _text(conclusion.source), _text(conclusion.claim)
    return form.format(date=date, source=source, claim=claim)


def _section(heading: str, content: str) -> str:
    return f"## {heading}\n\n{content}" if content else ""


def _text(text: str) -> str:
    """One line that a Markdown reader shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _is_chinese(text: str) -> bool:
    han, kana, words = (len(re.findall(kind, text)) for kind in ("[一-鿿]", "[ぁ-ヿ]", "[A-Za-z]{2,}"))
    return han > words and han > 10 * kana
