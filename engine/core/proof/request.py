"""What the engine asks of the test runners in one call."""

from engine.core.frozen import Frozen
from engine.core.proof.batch import Batch
from engine.core.proof.reach import Place
from engine.core.service import Service


class TestRequest(Frozen):
    __test__ = False

    only: tuple[str, ...] = ()
    """Ids of tests, or paths of test files. Where a runner allows, it runs just those. Empty means all."""
    watch: tuple[Place, ...] = ()
    """The places whose reach is to be recorded."""
    stop_at_failure: bool = False
    """One failure is all that the caller needs, so a runner may stop there."""
    list_only: bool = False
    """Only the tests' ids are wanted. A runner that can list them reports each as skipped, and runs none."""
    batch: Batch | None = None
    """Goes with `list_only`. A runner that can fork first tries these mutants on the tests that it lists."""
    services: tuple[Service, ...] | None = None
    """For an experiment: the servers to start in place of the task's."""

    @property
    def is_whole(self) -> bool:
        return not (self.only or self.stop_at_failure or self.list_only)


EVERYTHING = TestRequest()
