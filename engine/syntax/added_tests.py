"""Whether a change to a Python test file only adds whole tests, and leaves the others as they were."""

import ast
import re
import warnings
from collections.abc import Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def added_tests(before: str, after: str) -> list[str]:
    """Their names, such as `CartTest::test_total`, or that of a new class. Empty if anything else changes.

    The file may also import what the new tests use, under names that it did not have before. Any other
    import may be there for its effects, as that of a fixture is.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that mean nothing.
            old, new = ast.parse(before), ast.parse(after)
    except (SyntaxError, ValueError, RecursionError):
        return []
    old_words = set(re.findall(r"\w+", before))
    used = {node.id for node in ast.walk(new) if isinstance(node, ast.Name)}
    _take_out_imports(new, used - old_words)
    names = list(_take_out_tests(old, new, after))
    shadows_a_name = any("::" not in name and name in old_words for name in names)
    return names if not shadows_a_name and ast.dump(old) == ast.dump(new) else []


def _take_out_imports(module: ast.Module, names: set[str]) -> None:
    for node in list(module.body):
        if isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") != "__future__":
            node.names = [each for each in node.names if _bound_by(each) not in names]
            if not node.names:
                module.body.remove(node)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _take_out_tests(
    old: ast.Module | ast.ClassDef, new: ast.Module | ast.ClassDef, text: str
) -> Iterator[str]:
    known = {node.name: node for node in old.body if isinstance(node, (*_FUNCTIONS, ast.ClassDef))}
    for node in list(new.body):
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            continue
        earlier = known.get(node.name)
        if not earlier and _is_or_holds_a_test(node):
            new.body.remove(node)
            yield node.name
        elif isinstance(node, ast.ClassDef) and isinstance(earlier, ast.ClassDef):
            # A class that is mentioned again may be inherited from, which gives its tests other names.
            stands_alone = len(re.findall(rf"\b{node.name}\b", text)) == 1
            inside = _take_out_tests(earlier, node, text) if stands_alone else ()
            yield from (f"{node.name}::{name}" for name in inside)


def _is_or_holds_a_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(map(_is_or_holds_a_test, node.body))
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test")
