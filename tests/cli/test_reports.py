import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from engine.errors import InputError
from engine.present import markdown, pages
from engine.present.run_info import RunInfo
from engine.research.report import report_text
from tests.cli import scenes

revised = scenes.shared(lambda _: scenes.example("real-defect"))
hostile = scenes.shared(scenes.hostile)
corrected = scenes.shared(lambda _: scenes.example("research-after", after=scenes.example("research-before")))

FORGE = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_the_markdown_report_gives_the_changes_the_checks_and_the_proof(on, revised):
    text = on(revised)("report", "last").stdout
    assert text.startswith("# The last page of a list cannot be reached when it is not full.\n\n**Done.**")
    assert "- `footer.py` +4 -1\n" in text
    assert "- `python3 -m unittest` passed; before the change it failed (exit 1)" in text
    assert "**F1, led to plan v2.** footer() has its own copy" in text
    assert ">   2 |     last = total // size" in text


def test_the_report_of_a_blocked_run_says_that_it_is_not_verified(on, tmp_path):
    text = on(scenes.unrepaired(tmp_path))("report", "last").stdout
    assert "The changes below are not verified." in text and "**F7, open.**" in text


def test_text_adds_no_markup_link_or_mention_to_a_pull_request(on, hostile):
    page = FORGE.render(on(hostile)("report", "last").stdout)
    assert "&lt;img src=x" in page and not re.search("<img|<a ", page)
    assert not re.search(r"@team|#1|http://", re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"`*_[]()<>!#-+=~|&\\.:1a \n", "@a", "http://a", "&amp;", "<b>"])).map("".join)
)
def test_any_prose_is_one_paragraph_with_the_same_characters(prose):
    page = FORGE.render(markdown.text(prose))
    assert set(re.findall(r"</?(\w+)", page)) <= {"p", "code"}
    assert re.sub(r"[`\s]", "", unescape(re.sub(r"<.*?>", "", page))) == re.sub(r"[`\s]", "", prose)


@pytest.mark.parametrize("prose", ["2024. A year", "100) More", "_http://a.b", "1https://a.b", "_www.a.b"])
def test_a_long_number_starts_no_list_and_no_prefix_hides_an_address(prose):
    page = re.sub(r"<code.*?</code>", "", FORGE.render(markdown.text(prose)))
    assert not re.search(r"<ol|://|www\.", page)


def test_the_html_report_is_one_file_that_loads_and_runs_nothing(on, hostile, tmp_path):
    on(hostile)("report", "last", "-o", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "Größe &lt;img src=x" in page and "<svg" in page and "Watchlist" in page
    assert not re.search(r"<(script|img|form)|@import", page)
    assert {address[0] for address in re.findall(r'(?:href|src)="(?!data:,)(.*?)"', page)} == {"#"}


def test_a_report_that_cannot_be_written_names_the_file(on, revised, tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .*nowhere/run\.md: No such file"):
        on(revised)("report", "last", "-o", tmp_path / "nowhere" / "run.md")


def test_a_research_run_is_told_in_its_own_terms_and_its_report_is_printed(on, corrected):
    engine = on(corrected)
    watched = engine("watch", "last")
    assert "review    Facts: in conflict with C1" in watched.stderr
    assert "conflict  C1 is superseded" in watched.stdout
    assert watched.stdout.endswith(f"Next: engine report {corrected.id}\n")
    assert engine("report", "last").stdout.startswith(report_text(corrected.run))
    page = engine("report", "last", "--html").stdout
    assert "<h2>Correction notes</h2>" in page and 'data-state="WRITE_REPORT"' in page


def test_a_research_report_keeps_its_shape_in_html_and_loads_nothing(corrected):
    info = RunInfo.of(scenes.client_of(corrected), "last")
    info.report = "**Bold** <script>x</script> ![a](http://b.c/d) [e](javascript:f) <http://g.h>"
    article = re.search("<article.*</article>", pages.report(info), re.DOTALL)[0]
    assert re.findall(r"<(\w+)", article) == ["article", "p", "strong"]


@pytest.mark.parametrize("name", ["r.pdf", "r.DOCX"])
def test_a_report_is_never_markdown_under_the_name_of_another_format(on, revised, tmp_path, name):
    with pytest.raises(InputError, match=r"r\.html"):
        on(revised)("report", "last", "-o", tmp_path / name)
    assert not (tmp_path / name).exists()
