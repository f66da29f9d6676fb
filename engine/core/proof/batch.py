"""Mutants that share one start of a test runner, and what became of them."""

from engine.core.frozen import Frozen


class BatchedMutant(Frozen):
    """An edit of one file. Positions count the characters of its text, with LF line ends and no BOM."""

    path: str
    checksum: int
    """The CRC-32 of that text as UTF-8, which shows that the runner has the same file."""
    start: int
    end: int
    replacement: str
    tests: tuple[int, ...]
    """The tests that run the edited line, as positions in the request's `only`."""


class Batch(Frozen):
    mutants: tuple[BatchedMutant, ...]
    likeliest_files: tuple[str, ...] = ()
    """The tests of these files are run before the others."""


class MutantResult(Frozen):
    """What one runner saw of a mutant. A runner that is unsure of a mutant gives no result for it."""

    position: int
    """In the batch."""
    noticed: bool
    passed: int
    """How many of its tests passed. Other runners may have the rest."""
