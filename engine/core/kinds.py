"""Every kind of task."""

from typing import Any

from engine.core.branch_review.kind import REVIEW
from engine.core.code.kind import CODE
from engine.core.kind import Kind
from engine.core.research.kind import RESEARCH
from engine.core.task import KindName

KINDS: dict[KindName, Kind[Any]] = {"code": CODE, "research": RESEARCH, "review": REVIEW}
