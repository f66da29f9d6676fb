"""Each format's text. The files are made here, and most are read in this process to save starting one."""

import io
import sys
import zipfile
import zlib
from datetime import datetime

import pytest

from engine.research.extract import Unreadable, extract, packed
from engine.research.extract import pdf as reading
from tests.support.research import pdf

SIZE = 100_000


def text(content, form):
    return extract(content.encode(), form, size=SIZE).text


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("10<sup>5</sup> and 10<sup>−3</sup>", "10^5 and 10^−3"),
        ("In 1889<sup><a href=#n>3</a></sup> it opened.", "In 1889^3 it opened."),
        ("2<sup>n+1</sup> is 101<sub>2</sub>", "2^(n+1) is 101_2"),
        ("The 1<sup>st</sup> H<sub>2</sub>O.<sup>[3]</sup>", "The 1st H2O.[3]"),
        ('<div hidden id="S:0">Streamed</div><div hidden>No</div>', "Streamed"),
        ("<div role=tabpanel hidden>Tab<p style='DISPLAY : none'>No</div>", "Tab"),
        ("<div hidden=until-found>Found</div><p style='color:red;display:none'>No", "Found"),
        ("<head><script src=a.js /></head><p>XHTML", "XHTML"),
        ("<ul>" + "<li>x" * 600, "\n".join(["* x"] * 600)),
        ("<div>" * 600 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_reads_as_a_browser_shows_it(page, seen):
    assert text(page, "html") == seen


def test_cells_keep_their_columns_under_spans_and_without_end_tags():
    page = "<table><tr><th>A<th>B<th>C<tr><td rowspan=3>x<td>1<td rowspan=3>y<tr><td>2<tr><tr><td>z<td>3<td>4"
    rows = ["| x | 1 | y |", "| x | 2 | y |", "| x |  | y |", "| z | 3 | 4 |"]
    assert text(page, "html").split("\n") == ["| A | B | C |", "| --- | --- | --- |", *rows]


@pytest.mark.parametrize(
    "saved",
    [
        'Plan,Seats,Price\nFree,,0\n"Team",10,"4,5"\n',
        "\ufeffsep=;\r\nPlan;Seats;Price\r\nFree;;0\r\nTeam;10;4,5\r\n",
        "Prices, in euros\t\t\n\nPlan\tSeats\tPrice\nFree\t\t0\n\t\t\nTeam\t10\t4,5",
    ],
)
def test_each_cell_of_a_csv_file_has_its_header(saved):
    assert text(saved, "csv").endswith("Plan: Free | Price: 0\nPlan: Team | Seats: 10 | Price: 4,5")


def test_rows_with_no_header_are_not_given_one_and_a_second_table_has_its_own():
    assert text("Free,0\nTeam,10", "csv") == "Free | 0\nTeam | 10"
    assert text("Plan,2024\nFree,0\n\nTown,Maps\nOslo,7", "csv").endswith("Town: Oslo | Maps: 7")


def test_json_keeps_its_spelling_and_shows_its_letters():
    assert (
        text(r'{"v": 1.10, "n": "caf\u00e9 \\u00e9 \u0022"}', "json")
        == r'{"v": 1.10, "n": "café \\u00e9 \u0022"}'
    )


def drawn(*placed):
    operators = (f"BT /F1 {size} Tf {x} {y} Td ({words}) Tj ET" for x, y, size, words in placed)
    return packed.text_of("pdf", pdf("\n".join(operators).encode()), SIZE).removesuffix("\n\f")


def test_a_table_in_a_pdf_keeps_its_empty_cells_and_a_list_is_no_table():
    rows = [("Plan", "Seats", "Price"), ("Free", "", "0"), ("Team", "10", ""), ("Large", "50", "9")]
    cells = [
        (20 + 80 * x, 700 - 14 * y, 10, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)
    ]
    assert drawn(*cells) == "\n".join(f"| {' | '.join(row)} |" for row in rows)
    items = [(20, 700, 10, "1."), (50, 700, 10, "Open"), (20, 686, 10, "2."), (50, 686, 10, "Close")]
    assert drawn(*items) == "1. Open\n2. Close"


def test_a_superscript_in_a_pdf_does_not_join_its_number():
    assert drawn((20, 700, 10, "10"), (31.2, 704, 7, "5"), (38, 700, 10, "maps")) == "10^5 maps"


@pytest.mark.parametrize(
    ("seen", "read"),
    [
        (".NASA לש תופמ 4,200 שי", "יש 4,200 מפות של NASA."),
        ("It says םלוע םולש twice.", "It says שלום עולם twice."),
        ("(ةميدق) ةطيرخ", "خريطة (قديمة)"),
    ],
)
def test_right_to_left_glyphs_come_in_reading_order_however_they_are_stored(seen, read):
    glyphs = [reading._Glyph(c, 5 * x, 5 * x + 5, 0, 10, "", False) for x, c in enumerate(seen) if c != " "]
    for stored in (glyphs, glyphs[::-1]):
        assert [line.text for line in reading._lines(stored, [])] == [read]


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_word_is_read():
    raised = '<r><rPr><vertAlign xmlns:w="{0}" w:val="superscript"/></rPr><t>5</t></r>'
    body = f'<document xmlns="{{0}}"><body><p><r><t>Up to 10</t></r>{raised}</p></body></document>'
    part = body.format("http://schemas.openxmlformats.org/wordprocessingml/2006/main")
    assert packed.text_of("office", zipped({"word/document.xml": part}), SIZE) == "Up to 10^5"


def test_a_workbook_gives_its_visible_sheets_with_values_as_shown():
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["Day", "Share", "Sum"], [datetime(2024, 3, 1), 0.07, 0.1 + 0.2]):
        book.active.append(row)
    book.active["B2"].number_format = "0%"
    book.create_sheet("Private").append(["No"])
    book["Private"].sheet_state = "hidden"
    book.save(file := io.BytesIO())
    rows = "Day | Share | Sum\nDay: 2024-03-01 | Share: 7% | Sum: 0.3"
    assert packed.text_of("office", file.getvalue(), SIZE) == f"## Sheet\n\n{rows}\n"


@pytest.mark.runners
def test_slides_are_read_with_their_notes():
    slides = pytest.importorskip("pptx").Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Maps", "4,200 of them"
    slide.notes_slide.notes_text_frame.text = "Counted in May"
    slides.save(file := io.BytesIO())
    got = extract(file.getvalue(), "office", size=2**20)
    assert got == ("Maps", "## Maps\n\n4,200 of them\n\nNotes: Counted in May\n\f")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"ppt/presentation.xml": ""}), r"\[slides\]"),
        (zipped({"word/document.xml": " " * 2 * SIZE}), "unpacks to over budget.source_megabytes"),
        (zipped({"word/document.xml": "<cut"}), "damaged"),
        (zipped({"a.txt": ""}), "an archive"),
        (b"\xd0\xcf\x11\xe0", "password"),
    ],
    ids=["extra", "large", "cut", "other", "locked"],
)
def test_an_office_file_that_gives_no_text_says_why(data, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "pptx", None)
    with pytest.raises(Unreadable, match=cause):
        packed.text_of("office", data, SIZE)


@pytest.mark.parametrize(
    ("content", "form"),
    [
        ("h" * 1000 + ",i\n" + "1,2\n" * 200, "csv"),
        ("<table><tr><td rowspan=0>" + "x" * 1000 + "<tr>" * 200, "html"),
    ],
    ids=["headers", "spans"],
)
def test_repeating_cells_cannot_outgrow_the_limit(content, form):
    with pytest.raises(Unreadable, match="source_megabytes"):
        text(content, form)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_pdf_that_unpacks_without_end_takes_only_its_own_process_down():
    packer = zlib.compressobj()
    start, block = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    stream = (start + block * 600).hex().encode()
    data = pdf(stream).replace(b"/Length", b"/Filter [/ASCIIHexDecode /FlateDecode] /Length")
    with pytest.raises(Unreadable, match="unpacks to over"):
        extract(data, "pdf", size=SIZE)
