"""The numbers, versions and dates of a text, by value, and which of them other text does not bear out.

Where a spelling can be read in two ways, either reading will do: a right figure must not be refused.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations, permutations
from typing import NamedTuple

Date = tuple[int | None, int, int | None]

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = rf"\b(?P<month>(?=[A-Z])(?i:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)}|Sept))\b\.?"
_DAY, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?!\d|[.,]\d\b)", r"(?P<year>[12]\d{3})(?!\d)"
_DATES = [
    re.compile(rf"(?<![\d.]){form}")
    for form in (
        rf"{_YEAR}[-/.](?P<month>[01]?\d)[-/.]{_DAY}",
        rf"(?P<either>[0-3]?\d)[-/.]{_DAY}[-/.]{_YEAR}",
        rf"(?:{_YEAR} ?年 ?)?(?P<month>[01]?\d) ?月(?: ?{_DAY} ?[日号])?",
        rf"{_DAY}(?: of |\.? |-){_MONTH}(?:,?[ -]{_YEAR})?",
        rf"{_MONTH} (?:the )?{_DAY}(?!,\d{{3}}\b)(?:,? {_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
    )
]

_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "lakh": 5, "crore": 7}
_POWERS |= {"百": 2, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12, "mio": 6, "mrd": 9}
_LETTERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "%": -2, "percent": -2, "per cent": -2}
"""Each may also be a unit, so the bare number is a reading too."""
_SCALE = "|".join(sorted((*_POWERS, *_LETTERS), key=len, reverse=True))
_NUMBER = re.compile(
    r"(?<![A-Za-z_\d])(?<![A-Za-z\d]\.)[vV]?"
    r"(?P<digits>\d{1,3}(?:[ '’_]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
    r"(?:(?:[eE]| ?[×x*] ?10\^)(?P<exponent>[-+]?\d{1,2})\b|\^\(?(?P<power>-?\d{1,2})\b\)?)?"
    rf"(?:[ -]?(?P<scale>(?i:{_SCALE}))(?:en|s|es)?(?![A-Za-z]))?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,. '’_])(?:\d{2}\1)*\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

_SMALL = (
    "zero|no|none one|first|once|single two|second|twice|both|double three|third four|fourth five|fifth "
    "six|sixth seven|seventh eight|eighth nine|ninth ten|tenth eleven|eleventh twelve|twelfth|dozen "
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, each in enumerate(_SMALL.split()) for word in each.split("|")}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_WORDS |= {sign: n for n, sign in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_WORD = rf"\b(?:{'|'.join(word for word in (*_WORDS, *_POWERS) if word.isascii())})\b"
_SPELLED = re.compile(
    rf"(?i:{_WORD}(?:(?:[ -]|(?<=[dn]) and ){_WORD})*)|[零〇一二两三四五六七八九十百千万亿]+"
)
_SHARES = {"half": 50, "quarter": 25, "一半": 50}

_HEDGE = re.compile(
    r"(?i)(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|over|under|above|below|than|least|most"
    r"|close to|up to|circa|ca?\.|etwa|rund|environ|cerca de)|[~≈<>≤≥约近超过逾]|不到|至少)\W{0,3}$"
)
_HEDGE_AFTER = re.compile(r"\+|s\b|-odd| or (?:so|more)|[多余]|.?(?:左右|以上)")
_BOUND = re.compile(
    r"(?i)(?<!no )(?<!not )(?:(?P<lower>\b(?:(?:more|greater|higher|later) than|over|above|after)|超过)"
    r"|\b(?:(?:less|fewer|lower|earlier) than|under|below|before)|不到)\W{0,3}$"
)
_NOT_A_FIGURE = re.compile(
    r"^\W*\d{1,2}(?:\.\d{1,2})*[.):、] |(?<!\S)\(?\d\)|\b0x\w+|(?<=\d):00\b|\b\d\d?\w\w[ -]century"
    r"|\b(?:[Ss]tep|Option|Part|Table|Figure|Question|[Rr]equirement) \d\b"
)
_UNITS = frozenset(map(Decimal, (7, 8, 12, 24, 60, 365, 1000, 3600, 86400, 10**6, 2**10, 2**20, 2**30)))
"""What converts one unit into another."""


class Figure(NamedTuple):
    text: str
    start: int
    readings: frozenset[Decimal | str | Date]
    """A string is a version."""
    parts: frozenset[Decimal] = frozenset()
    """The numbers that it is made of, if it may be several: `4 200`, `1,2,3`, or a date."""
    step: Decimal = Decimal(0)
    """What it may have been rounded to."""
    rough: bool = False
    """Whether the text says that it was."""

    @property
    def numbers(self) -> list[Decimal]:
        return [each for each in self.readings if isinstance(each, Decimal)]


def plain(text: str) -> str:
    raised = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda run: f"^{run[0].translate(_RAISED)}", text)
    # A Chinese comma never groups digits.
    return " ".join(unicodedata.normalize("NFKC", raised.replace("，", ", ")).replace("−", "-").split())


def unfounded(text: str, evidence: str, beside: str = "") -> list[Figure]:
    """The figures of the text that are not in the evidence, nor worked out from some that are.

    The inputs of such a sum must stand in the text, or `beside` it.
    """
    held = _held(plain(evidence))
    text = _NOT_A_FIGURE.sub(lambda found: " " * len(found[0]), plain(text))
    # Small numbers in words are the writer's own counts, or no numbers at all: "one of the two".
    stated = [*_figures(text), *(each for each in _spelled(text) if _is_exact(each))]
    around = [*stated, *_spelled(text), *_figures(plain(beside))]
    inputs = [number for each in around if _is_held(each, held) for number in each.numbers]
    left = [
        each
        for each in stated
        if not (_is_held(each, held) or _is_bound(each, text, held) or _is_factor(each, text))
    ]
    while left:
        results = set(_results(list(dict.fromkeys(inputs))[:12], inputs))
        if not (derived := [each for each in left if _is_near(each, results)]):
            break
        inputs += (number for each in derived for number in each.numbers)
        left = [each for each in left if each not in derived]
    return left


def _figures(text: str) -> Iterator[Figure]:
    for pattern in _DATES:
        yield from map(_date, pattern.finditer(text))
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    yield from map(_number, _NUMBER.finditer(text))


def _date(found: re.Match[str]) -> Figure:
    named = found.groupdict()
    year, day = (int(named[part]) if named.get(part) else None for part in ("year", "day"))
    name = named.get("month") or named["either"]
    month = int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3].title()) + 1
    dates = {(year, month, day), *([(year, day, month)] if day and "either" in named else [])}
    parts = frozenset(Decimal(part) for part in (year, day) if part)
    return Figure(found[0].rstrip("."), found.start(), frozenset(dates), parts)


def _number(found: re.Match[str]) -> Figure:
    digits, scale = found["digits"], (found["scale"] or "").lower()
    values, parts = [], frozenset(Decimal(part) for part in re.findall(r"\d+", digits))
    if grouped := _GROUPED.fullmatch(digits):
        whole = digits[: grouped.start(2)] if grouped[2] else digits
        values.append(Decimal(re.sub(r"\D", "", whole) + "." + (grouped[2] or "")))
    if re.fullmatch(r"\d*\.?\d+", digits) or (not grouped and re.fullmatch(r"\d+,\d+", digits)):
        values.append(Decimal(digits.replace(",", ".")))
    if not values and digits.replace(".", "").isdigit():
        return Figure(found[0], found.start(), frozenset([re.sub(r"(\.0)+$", "", digits), digits]))
    if values and " " not in digits and (grouped or "," not in digits):
        parts = frozenset()
    if found["power"]:  # Or else it is the mark of a footnote.
        parts = frozenset(values)
        values = [value ** int(found["power"]) for value in values if value]
    values = [value.scaleb(int(found["exponent"] or 0) + _POWERS.get(scale, 0)) for value in values]
    before, after = found.string[: found.start()], found.string[found.end() :]
    rough = bool(_HEDGE.search(before[-20:]) or _HEDGE_AFTER.match(after))
    last = values[-1] if values else Decimal(0)
    step = Decimal(1).scaleb(int((last.normalize() if rough else last).as_tuple().exponent))
    if scale in _LETTERS:
        values += [value.scaleb(_LETTERS[scale]) for value in values]
        step = step.scaleb(max(_LETTERS[scale], 0) * rough)
    if re.match(r"(?i)(:\d\d)? ?p\.?m\b", after):
        values.append(last + 12)
    if scale in _POWERS and not rough:  # "4.2 million" is rounded by its nature, though only to the nearest.
        return Figure(found[0], found.start(), frozenset(values), parts, step / 2, rough=True)
    return Figure(found[0], found.start(), frozenset(values), parts, step, rough)


def _spelled(text: str) -> Iterator[Figure]:
    for found in _SPELLED.finditer(text):
        words = re.findall(r"[a-z]+|[^\x00-\x7f]", found[0].lower().replace(" and ", " "))
        total = group = last = 0
        for word in words:
            if word in _WORDS:
                last += _WORDS[word]
            elif (power := _POWERS.get(word, 1)) > 3 or word == "thousand":
                total, group, last = total + (group + last) * 10**power, 0, 0
            else:
                group, last = group + (last or 1) * 10**power, 0
        value = Decimal(total + group + last or (10 ** _POWERS[words[0]] if words[0] in _POWERS else 0))
        step = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
        rough = bool(_HEDGE.search(text[: found.start()][-20:]))
        parts = frozenset(Decimal(_WORDS[word]) for word in words if word in _WORDS)
        yield Figure(found[0], found.start(), frozenset([value]), parts, step, rough)


def _is_exact(spelled: Figure) -> bool:
    return spelled.text.isascii() and bool(spelled.parts) and spelled.numbers[0] > 20


def _held(evidence: str) -> set[Decimal | str | Date]:
    held: set[Decimal | str | Date] = set()
    figures = [*_figures(evidence), *_spelled(evidence)]
    for each in figures:
        held |= each.readings | each.parts
    for found in _NUMBER.finditer(re.sub(r"(?<=[A-Za-z_])\.?(?=\d)", " ", evidence)):
        held |= _number(found).readings if not re.search("[-/]", found[0]) else set()
        pieces = found["digits"].split(".")
        if found["scale"] and (bare := _NUMBER.match(found["digits"])):  # As in "from 3 to 4 million".
            held |= _number(bare).readings
        if len(pieces) > 2:  # 5.3.3 is a release of 5.3, and of 5.
            held |= {".".join(pieces[:3]), *(Decimal(each) for each in _prefixes(pieces))}
    held |= {Decimal(a + b) for a, b in re.findall(r"\b(\d\d)\d\d[-–/](\d\d)\b(?![-/])", evidence)}
    held |= {Decimal(share) for word, share in _SHARES.items() if word in evidence.lower()}
    for word in re.findall(r"(?i)(?:\bin |\()\W?(thousand|million|billion)s?\b", evidence):
        held |= {number.scaleb(_POWERS[word.lower()]) for each in figures for number in each.numbers}
    return held


def _prefixes(pieces: list[str]) -> list[str]:
    return [pieces[0], ".".join(pieces[:2])] if "".join(pieces).isdigit() else []


def _is_held(figure: Figure, held: set[Decimal | str | Date]) -> bool:
    if not held.isdisjoint(figure.readings):
        return True
    if dates := [each for each in figure.readings if isinstance(each, tuple)]:
        known = [each for each in held if isinstance(each, tuple)]
        # With no date to compare, the month may be in a language that is not read here.
        return figure.parts <= held and (not known or any(_same_day(a, b) for a in dates for b in known))
    if figure.parts and figure.parts <= held and not figure.text[0].isalpha():
        return True
    short = (each for each in figure.readings if isinstance(each, str) and each.count(".") < 2)
    if any(Decimal(each) in held for each in short):
        return True
    values = [each for each in held if isinstance(each, Decimal)]
    return figure.rough and any(
        abs(number - value) < min(figure.step, number / 4) for number in figure.numbers for value in values
    )


def _same_day(stated: Date, known: Date) -> bool:
    same_year = None in (stated[0], known[0]) or stated[0] == known[0]
    return same_year and stated[1] == known[1] and stated[2] in (None, known[2])


def _is_bound(figure: Figure, text: str, held: set[Decimal | str | Date]) -> bool:
    """As in "more than 4,100". Which of the evidence's dates a bound speaks of is left to the verifier."""
    if not (bound := _BOUND.search(text[: figure.start][-24:])):
        return False
    if any(isinstance(each, tuple) for each in figure.readings):
        return any(isinstance(each, tuple) for each in held)
    pairs = ((number, value) for number in figure.numbers for value in held if isinstance(value, Decimal))
    return any(n < value < 2 * n if bound["lower"] else value < n < 2 * value for n, value in pairs)


def _is_factor(figure: Figure, text: str) -> bool:
    """As the 60 in "2 × 60"."""
    before = text[: figure.start].rstrip()
    return before.endswith(("×", "*", "/", "÷", " x")) and not {*_UNITS, 2, 100}.isdisjoint(figure.numbers)


def _results(inputs: list[Decimal], with_repeats: list[Decimal]) -> Iterator[Decimal]:
    for a, b in permutations(inputs, 2):
        yield from (abs(a - b), a * b)
        if b:
            yield from (a / b, 100 * a / b, 100 * abs(a - b) / b)
    for size in range(2, min(len(with_repeats), 12) + 1):
        for some in combinations(with_repeats[:12], size) if size < 4 else [with_repeats[:size]]:
            yield from (total := sum(some, Decimal(0)), total / size)
    for a in inputs:
        yield from (result for unit in _UNITS for result in (a * unit, a / unit) if _is_round(result))


def _is_round(number: Decimal) -> bool:
    return number == number.to_integral_value() or len(number.normalize().as_tuple().digits) < 3


def _is_near(figure: Figure, results: set[Decimal]) -> bool:
    return any(
        abs(number - result) <= min(figure.step / 2, number / 20)
        for number in figure.numbers
        for result in results
    )
