"""A chart as its titles and a line for each series, from the copy of the data that the chart keeps."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from engine.research.extract import marks
from engine.research.extract.office.number_formats import shown
from engine.research.extract.office.package import is_on, value

_AXES = {"catAx": "Category axis", "dateAx": "Category axis", "valAx": "Value axis", "serAx": "Series axis"}


def lines(chart: Element, text_of: Callable[[Element], str]) -> Iterator[str]:
    """`text_of` reads formatted text, such as a title."""

    def words(owner: Element, path: str) -> str:
        typed = map(text_of, owner.findall(f"{path}/rich"))
        linked = (each.text or "" for each in owner.findall(f"{path}//v"))
        return " ".join(" ".join((*typed, *linked)).split())

    if not (all_series := list(chart.iter("ser"))):
        yield marks.gap("chart")
        return
    yield f"Chart: {words(chart, 'chart/title/tx') or '(no title)'}"
    for axis in chart.findall("chart/plotArea/*"):
        if axis.tag in _AXES and (title := words(axis, "title/tx")):
            yield f"{_AXES[axis.tag]}: {title}"
    from_1904 = is_on(value(chart, "date1904"))
    for number, series in enumerate(all_series, 1):
        labels, values, sizes = (
            _points([data for tag in tags for data in series.findall(tag)], from_1904)
            for tags in (("cat", "xVal"), ("val", "yVal"), ("bubbleSize",))
        )
        points = [
            f"{labels.get(index, index + 1)}: {text}" + (f" (size {sizes[index]})" if index in sizes else "")
            for index, text in sorted(values.items())
        ]
        notes = filter(None, (words(label, "tx") for label in series.iter("dLbl")))
        name = words(series, "tx") or f"Series {number}"
        yield " | ".join([name, *(points or [marks.gap("values that the chart did not save")]), *notes])


def _points(sources: list[Element], from_1904: bool) -> dict[int, str]:
    """The values by their index. Categories of several levels are joined, as in `2024 / Q1`."""
    points: dict[int, str] = {}
    for source in sources:
        innermost, *groups = source.findall(".//lvl") or [source]
        for point in innermost.iter("pt"):
            index, text = int(point.get("idx", 0)), point.findtext("v", "")
            if code := point.get("formatCode") or source.findtext(".//formatCode"):
                text = shown(text, code, from_1904=from_1904)
            for group in groups:
                # A group is stored at the index of its first member.
                begun = [each for each in group.findall("pt") if int(each.get("idx", 0)) <= index]
                text = f"{begun[-1].findtext('v', '')} / {text}" if begun else text
            points[index] = text
    return points
