"""An equation on one line, as in `x^2 + (1/2)`. Office writes equations in OMML, and pages in MathML.

Tags have no namespace here. An element with no rule gives the text of its children, so no term is lost.
"""

import re
from xml.etree.ElementTree import Element


def from_office(equation: Element) -> str:
    return _on_one_line(_office(equation))


def from_mathml(equation: Element) -> str:
    return _on_one_line(_mathml(equation))


def _on_one_line(text: str) -> str:
    # U+2061 to U+2064 are invisible operators, such as the product in 2x.
    return re.sub(r"[\s\u2061-\u2064]+", " ", text).strip()


def _office(element: Element) -> str:
    def part(name: str) -> str:
        return "".join(map(_office, element.findall(name)))

    def setting(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{name}")
        return default if found is None else found.get("val", "")

    match element.tag:
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "f" if setting("type", "") == "noBar":
            return f"{_term(part('num'))} over {_term(part('den'))}"
        case "f":
            return _fraction(part("num"), part("den"))
        case "sSub" | "sSup" | "sSubSup":
            return _scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return " " + _scripts("", part("sub"), part("sup")) + part("e")
        case "limLow":
            return _scripts(part("e"), part("lim"), "")
        case "limUpp":
            return _scripts(part("e"), "", part("lim"))
        case "nary":
            return _scripts(setting("chr", "∫"), part("sub"), part("sup")) + part("e")
        case "rad":
            return _root(part("e"), part("deg"))
        case "func":
            return f"{part('fName')} {_term(part('e'))} "
        case "acc":
            return _term(part("e")) + setting("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return f"bar({part('e')})"
        case "d":
            inside = setting("sepChr", "|").join(map(_office, element.findall("e")))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "mr":
            return ", ".join(map(_office, element.findall("e")))
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(filter(None, map(_office, element)))
    return "".join(map(_office, element))


def _mathml(element: Element) -> str:
    parts = [_mathml(child) for child in element]
    match element.tag, parts:
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
        case "mfrac", [above, below]:
            is_stack = re.fullmatch(r"0\D*", element.get("linethickness", ""))
            return f"{_term(above)} over {_term(below)}" if is_stack else _fraction(above, below)
        case "msub" | "munder", [base, below]:
            return _scripts(base, below, "")
        case "msup" | "mover", [base, above]:
            return _scripts(base, "", above)
        case "msubsup" | "munderover", [base, below, above]:
            return _scripts(base, below, above)
        case "msqrt", _:
            return _root("".join(parts), "")
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "mfenced", _:
            return element.get("open", "(") + ", ".join(parts) + element.get("close", ")")
        case "mtr" | "mmultiscripts", _:
            return ", ".join(parts)
        case "mtable", _:
            return "; ".join(parts)
        case "mspace", _:
            return " "
    return (element.text or "") + "".join(parts)


def _term(text: str) -> str:
    """Puts the text in brackets, unless it is one number, one name, or in brackets already."""
    text = text.strip()
    return text if re.fullmatch(r"[-−]?[\d.]+|[^\W\d]+|.|\([^()]*\)", text) else f"({text})"


def _fraction(above: str, below: str) -> str:
    # Without the brackets, one and a half would read as 11/2.
    return f"({_term(above)}/{_term(below)})"


def _scripts(base: str, below: str, above: str) -> str:
    scripts = (mark + _term(text) for mark, text in (("_", below), ("^", above)) if text.strip())
    return f"{_term(base) if base.strip() else ''}{''.join(scripts)} "


def _root(base: str, degree: str) -> str:
    return f"({base.strip()})^(1/{_term(degree)}) " if degree.strip() else f"√({base.strip()})"
