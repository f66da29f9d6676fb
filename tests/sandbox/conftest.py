from tests.support.images import image  # noqa: F401
from tests.workspace.conftest import anywhere, bench  # noqa: F401
