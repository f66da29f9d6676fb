import textwrap

import pytest

from engine.research.passages import passages

SENTENCE = "Dr. Ng and J. Ito, e.g. Fig. 3, put the archive at approx. 4.2 thousand old maps of the coast. "
PROSE = SENTENCE * 60


@pytest.mark.parametrize(
    ("text", "end"),
    [
        (PROSE, "coast."),
        (textwrap.fill(PROSE, 67), "coast."),
        (textwrap.fill(PROSE, 67, subsequent_indent="  "), "coast."),
        (PROSE.replace("old maps", "old\n\n\fmaps"), "coast."),
        ("档案馆藏有四千二百幅沿海的旧地图，每天九点开门。" * 100, "。"),
        (f"{SENTENCE * 3}It ends here.\n\n" * 20, "here."),
        ("| a map | It is old. It is torn |\n" * 200, "torn |"),
    ],
    ids=["one line", "wrapped", "indented", "pages", "Chinese", "paragraphs", "rows"],
)
def test_a_passage_ends_where_a_paragraph_or_a_sentence_does(text, end):
    cut = [each.text for each in passages("a.md", text)]
    assert len(cut) > 2 and all(each.rstrip().endswith(end) for each in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@pytest.mark.parametrize("form", ["## {} ##", "{}\n======", "{}\n---", "{}\n~~~~~~", "======\n{}\n======"])
def test_a_passage_is_named_by_the_heading_that_it_begins_under(form):
    sizes = {"One": 11, "Two": 40, "Three": 6}
    text = "".join(
        f"{form.format(name)}\n\n{f'{name} {SENTENCE}' * size}\n\n" for name, size in sizes.items()
    )
    cut = passages("a.txt", text)
    assert {each.heading for each in cut} == set(sizes)
    assert all({name for name in sizes if name in each.text} == {each.heading} for each in cut)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "# a comment"),
        ("a.pdf", "# of maps"),
        ("a.md", "~~~\n# a comment\n~~~"),
        ("a.md", "````\n```\n# a comment\n```\n````"),
        ("a.md", "---\ntitle: Maps\n---"),
        ("a.md", "- an item\n---"),
        ("a.md", "x" * 199 + " # not at the start"),
    ],
)
def test_what_only_looks_like_a_heading_names_no_passage(name, text):
    assert {each.heading for each in passages(name, f"{text}\n\n{PROSE}")} == {""}
