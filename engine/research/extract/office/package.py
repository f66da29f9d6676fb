"""An Office file is a ZIP archive of XML parts, which refer to each other through relationships."""

import posixpath
from collections.abc import Iterator
from functools import cache, cached_property
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

_USUAL_MAIN_PARTS = ("word/document.xml", "xl/workbook.xml", "ppt/presentation.xml")


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def main_part(self) -> "Part | None":
        usual = (Part(self, name) for name in _USUAL_MAIN_PARTS if name in self)
        return next(Part(self, "").related("officeDocument"), None) or next(usual, None)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def parse(self, name: str) -> Element:
        """Parses a part and drops its namespaces, which differ between Office's strict and usual formats."""
        root = ElementTree.fromstring(self._archive.read(self._names[name.lower()]))
        for element in root.iter():
            element.tag = _plain_name(element.tag)
            if element.attrib:
                element.attrib = {_attribute_name(name): value for name, value in element.attrib.items()}
        for alternatives in list(root.iter("AlternateContent")):
            alternatives[:] = _most_telling(alternatives)
        return root


class Part:
    def __init__(self, package: Package, name: str) -> None:
        self._package = package
        self.name = name

    @cached_property
    def root(self) -> Element:
        return self._package.parse(self.name)

    def target(self, reference: Element, attribute: str = "r:id") -> "Part | None":
        """The part that an element of this one refers to, unless it lies outside the file."""
        _, name = self._relationships.get(reference.get(attribute, ""), ("", ""))
        return Part(self._package, name) if name else None

    def related(self, kind: str) -> Iterator["Part"]:
        return (Part(self._package, name) for each, name in self._relationships.values() if each == kind)

    def find_related(self, kind: str, path: str) -> list[Element]:
        """The elements at `path` in each related part of that kind."""
        return [element for part in self.related(kind) for element in part.root.findall(path)]

    @cached_property
    def _relationships(self) -> dict[str, tuple[str, str]]:
        """The kind and the name of each related part, by the relationship's id."""
        folder, file = posixpath.split(self.name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        found = {}
        for each in self._package.parse(listing) if listing in self._package else ():
            target = unquote(each.get("Target", "")).replace("\\", "/")
            name = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            if name in self._package:
                found[each.get("Id", "")] = each.get("Type", "").rpartition("/")[2], name
        return found


def value(element: Element | None, path: str) -> str | None:
    """The `val` of the setting at `path`. A switch such as `<strike/>` has none, and is then "1"."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "1")


def is_on(setting: str | None) -> bool:
    return setting in ("1", "true", "on")


@cache
def _plain_name(name: str) -> str:
    return name.rpartition("}")[2]


@cache
def _attribute_name(name: str) -> str:
    """A slide has both an `id` and an `r:id`, so a relationship keeps its prefix."""
    return f"r:{_plain_name(name)}" if "/relationships}" in name else _plain_name(name)


def _most_telling(alternatives: Element) -> list[Element]:
    """Office stores a newer feature twice: as itself, and in a form for older programs, often a picture."""
    with_content = (each for each in alternatives if any(e.tag in ("t", "graphicData") for e in each.iter()))
    return next(([each] for each in with_content), alternatives[-1:])
