import pytest

from tests.compatibility.support import RELEASES


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param
