"""Blocking a code run whose tests cannot judge it, for a cause that the executor cannot mend."""

from collections.abc import Sequence

from engine.causes import Cause
from engine.core.code.run import CodeRun
from engine.core.proof.hindrances import Hindrance
from engine.errors import Halt
from engine.present.hindrances import cause, remedy


def halt_if_hindered(run: CodeRun, hindrances: Sequence[Hindrance]) -> None:
    if hindrances:
        causes = "\n".join(f"{cause(each)} {remedy(each, f'engine resume {run.id}')}" for each in hindrances)
        raise Halt(Cause.TESTS_HINDERED, causes=causes, afresh=True)
