"""The openai SDK, imported without the hundreds of request and response types that we never use.

Two of its packages import every type they hold, which takes most of a second. Here each runs its
`__init__` only when a name is first asked of it, so other code in this process finds the SDK whole.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def _deferred(name: str, folders: list[str] | None) -> ModuleType | None:
    """Not `LazyLoader`, which would run the package as soon as one of its modules is imported."""
    spec = PathFinder.find_spec(name, folders or [])
    if not spec or not (loader := spec.loader):
        return None
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    return package


def _defer_types() -> None:
    if "openai" in sys.modules or not (sdk := find_spec("openai")):
        return
    types = _deferred("openai.types", sdk.submodule_search_locations)
    if types and (responses := _deferred("openai.types.responses", list(types.__path__))):
        vars(types)["responses"] = responses


_defer_types()

import openai  # noqa: E402

__all__ = ["openai"]
