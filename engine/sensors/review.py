"""Someone else's change on trial. Its author may edit tests, but not hide a failure."""

from collections import Counter
from collections.abc import Sequence

from engine.core.code.comparison import having
from engine.sensors import regressions
from engine.sensors.regressions import Loss
from engine.sensors.trial import Trial


class Review(Trial):
    def _to_confirm(self) -> list[str]:
        lost = regressions.losses(self.base.results, self.results)
        files = {loss.test.file for loss in lost if not loss.now or loss.now.outcome == "skipped"}
        return [path for path in self.change.altered() if files & {path, None}]

    def _may_go(self, generated: set[str]) -> set[str]:
        """With no model to ask, a test may lose cases, but not all: a broken product may yield none."""
        if not self._suite.tools.run.options.no_model:
            return generated
        alive = {name.partition("[")[0] for name in having("passed", self.results)}
        return {name for name in generated if name.partition("[")[0] in alive}

    def _retire(self, found: Sequence[Loss]) -> None:
        """Nor is a test lost that passes under its own name in another place, or with other parameters."""
        super()._retire(found)
        edited = {path for path, each in self._judges.items() if each.allowed_by == "author"}
        gone = [
            each.test.id for each in found if not each.now and edited and each.test.file in (*edited, None)
        ]
        left = Counter(map(_own_name, gone)) - Counter(map(_own_name, self._newly_passing))
        self._retired |= {name for name in gone if _own_name(name) not in left}


def _own_name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]
