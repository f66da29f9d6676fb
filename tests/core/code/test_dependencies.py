import pytest

from engine.core.code.dependencies import is_dependency_file


@pytest.mark.parametrize(
    "path", ["pyproject.toml", "web/package.json", "requirements-dev.txt", "requirements/ci.in", "a/A.csproj"]
)
def test_a_manifest_or_lock_file_is_a_dependency_file_at_any_depth(path):
    assert is_dependency_file(path)


@pytest.mark.parametrize("path", ["docs/requirements.md", "my_setup.py", "package.json/a", "go.model", ""])
def test_a_similar_name_is_not(path):
    assert not is_dependency_file(path)
