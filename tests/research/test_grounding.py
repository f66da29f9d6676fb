"""Figures, dates and quotations against their evidence, with no model."""

import pytest

from engine.core.memory_log import MemoryBlobs
from engine.core.research.findings import ResearchFinding, Source
from engine.research.citations import sentences
from engine.research.grounding import Evidence
from engine.research.library import Library

MAPS = "The archive holds 4,200 maps."
TWO = "It held 4,200 maps in 2019, and 5,000 in 2023."
OPENED = "The archive opened on 5 March 1889."
FAR = "\n\n" + "Nothing of note is said here. " * 20 + "\n\n"


def objections(text, quote, source=None, asked="What does it hold?"):
    blobs = MemoryBlobs()
    place = {"origin": "/a.md"}
    page = Source(name="a.md", title="A", lines=1, blob=blobs.put((source or quote).encode()), **place)
    finding = ResearchFinding(id="E1", topic="U1", claim="", source="a.md", quote=quote, line=999, **place)
    evidence = Evidence(Library([page], blobs), [asked])
    return [said for each in sentences(text) for said in evidence.objections(each.text, [finding])]


RIGHT = {
    MAPS: [
        "It holds 4200 maps [E1].",
        "It holds 4.2 thousand, 4.2k, 4 200, 4\u202f200, 4'200 or 4.200 maps.",
        "It holds 4.2 × 10³ maps, or 4.2e3.",
        "It holds four thousand two hundred maps.",
        "It holds about 4,000 maps, or more than 4,000, or 4,000+.",
        "It holds more than 4,150 maps, and fewer than 4,321.",
        "馆藏４２００幅地图，即0.42万幅，约4000幅，是“珍贵的”。",
        "1. It holds **4,200** maps.\n2. That is one of the two points.\n\n## 3. More\n\n### 3.1 Yet more",
        "It has (1) maps and (2) no more. Step 3 is to count, as R1 asks.",
        "It has 3 sorts of map: old, new and torn.",
        'It "holds 4,200 maps." It is “the archive … maps”, and ‘[t]he Archive holds’ them.',
        "The archive's maps aren't the owners' own.",
        'Call `count("all", 17)` on an x86, as https://example.com/2020/11 says.',
    ],
    TWO: [
        "It grew by 800, from 4,200 to 5,000.",
        "It grew by 19% (from 4,200 to 5,000), or 19.05%, in the 4 years from 2019 to 2023.",
        "That is 9,200 (4,200 [E1] + 5,000 [E1]), and a mean of 4,600.",
        "It gained 200 a year: (5,000 − 4,200) / (2023 − 2019), or 800 in 4 years.",
        "| Year | Maps |\n|---|---|\n| 2019 | 4200 |\n| 2023 | 5000 |",
    ],
    OPENED: [
        "On March 5, 1889, or 1889-03-05, 05/03/1889, 3/5/1889, 5.3.1889 or the 5th of Mar. 1889.",
        "In March 1889, on 5 March, in 1889, in the 1880s, in the 19th century.",
        "It opened after 1885, and before 1 April 1889.",
        "于1889年3月5日开放。",
    ],
    "Released 2021-09-05T10:00Z as v5.3.0.": ["Version 5.3.0, or 5.3, of series 5, came on Sept. 5, 2021."],
    "Es wurde am 5. März 1889 mit 4.200 Karten und 3,5 Stellen eröffnet.": [
        "It opened on 5 March 1889 with 4,200 maps and 3.5 posts."
    ],
    "馆藏四千二百幅地图，读者1.2万人。": ["It has 4,200 maps and 12,000 readers."],
    "A client tries three times, for twenty-five seconds.": ["It tries 3 times, for 25 s."],
    "The limit is 2 hours, or 1,048,576 bytes.": ["It is 120 minutes (2 × 60), or 1 MiB (1,048,576 bytes)."],
    "It has 4,213,000 items, and half are maps.": ["It has 4.2 million items, or 4.2M, and 50% are maps."],
    "The share is 0.25, from 14:30 on, in 1990–95.": ["It is 25%, from 2:30 pm, until 1995."],
    "Use Cache(maxsize=128, ttl=600) with SHA256.": ["The size is `128` and the time 600, with SHA-256."],
    "Visitors, in thousands: 310": ["It had 310,000 visitors."],
}
WRONG = [
    (MAPS, "It holds 42,000 maps [E1].", "42,000"),
    (MAPS, "It holds 4,000 maps.", "4,000"),
    (MAPS, "It holds more than 4,321 maps.", "4,321"),
    (MAPS, "It holds 000'123 maps.", "000'123"),
    (MAPS, "It holds 4,201 maps.", "4,201"),
    (MAPS, "It holds about 40,000 maps.", "40,000"),
    (MAPS, "It holds 4.2 million maps.", "4.2 million"),
    (MAPS, "It holds 4.3 thousand maps.", "4.3 thousand"),
    (MAPS, "It holds forty-two thousand maps.", "forty-two thousand"),
    (MAPS, "It holds `420` maps.", "420"),
    (MAPS, "42000 maps are held.", "42000"),
    (MAPS, "馆藏4.2万幅地图。", "4.2万"),
    (MAPS, "It holds 4,200 maps, and 42,000 prints.", "42,000"),
    (MAPS, "It holds 4,200 maps, and 42 globes.", "42"),
    (MAPS, 'It is "a priceless treasure" [E1].', "“a priceless treasure”"),
    (MAPS, "It “holds many maps”.", "“holds many maps”"),
    (MAPS, "It is 'the largest anywhere'.", "“the largest anywhere”"),
    (TWO, "It grew by 800.", "800"),
    (TWO, "It grew by 900, from 4,200 to 5,000.", "900"),
    (TWO, "It grew by 25%, from 4,200 to 5,000.", "25%"),
    (OPENED, "It opened on 6 March 1889.", "6 March 1889"),
    (OPENED, "It opened in May 1889.", "May 1889"),
    (OPENED, "It opened on 1898-03-05.", "1898-03-05"),
    ("This is release 5.3.3 of it.", "It is release 5.3.4.", "5.3.4"),
    ("It needs Python 3.10 or later.", "It needs Python 3.9.", "3.9"),
    ("A client tries 3 times.", "It tries 5 times.", "5"),
]


@pytest.mark.parametrize(("quote", "text"), [(quote, text) for quote in RIGHT for text in RIGHT[quote]])
def test_a_right_figure_passes_however_it_is_spelled(quote, text):
    assert objections(text, quote) == []


@pytest.mark.parametrize(("quote", "text", "named"), WRONG)
def test_a_wrong_figure_or_quotation_is_named(quote, text, named):
    assert [said.partition(" is ")[0] for said in objections(text, quote)] == [named]


def test_a_figure_may_come_from_the_question_a_heading_or_a_name_but_not_from_far_away():
    source = f"Notes{FAR}See RFC 9110. It had 42,000 visitors.\n\n## 2.1 (2020-01-05){FAR}### Maps\n\n{MAPS}"
    text = "Since 2.1, of 5 January 2020, it has 4,200 by RFC 9110, and not “the 7,000 maps”."
    assert objections(text, MAPS, source, asked="Has it the 7,000 maps?") == []
    assert objections("It holds 42,000 maps.", MAPS, source) == ["42,000 is not in the quoted evidence"]


def test_a_citation_serves_the_sentences_before_it_and_a_row_keeps_its_header():
    text = "## H\n\nOne. Two, e.g. this [E1]. Three. [E2][E3] Four.\n\n| A | B |\n|-|-|\n| x. Y [E4]. Z | y |"
    assert [(each.text, each.cited, each.under) for each in sentences(text) if each.cited] == [
        ("One. Two, e.g. this [E1].", ("E1",), "H:"),
        ("Three. [E2][E3]", ("E2", "E3"), "H:"),
        ("x. Y [E4]. Z | y", ("E4",), "H: A | B"),
    ]
