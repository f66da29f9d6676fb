import pytest

from engine.core.code.scope import is_test, matches, refusal
from engine.core.task import Task


def refused(path, before="old", after="new", *, scope=(), verify="python -m pytest -q"):
    return refusal(Task(goal="", verify=[verify], write_scope=scope), path, before, after)


@pytest.mark.parametrize(
    ("glob", "path", "matched"),
    [
        ("src/**", "src/a/b.py", True),
        ("src", "src/a/b.py", True),
        ("src/", "lib/src/b.py", False),
        ("calc.py", "vendor/calc.py", False),
        ("./calc.py", "calc.py", True),
        ("*.py", "deep/down.py", True),
        ("src/*.py", "src/a/b.py", False),
        ("app/[id].tsx", "app/[id].tsx", True),
        ("app/[id]/**", "app/[id]/page.tsx", True),
        ("app/[user-id]/**", "app/[user-id]/page.tsx", True),
        ("v[0-9]/*.py", "v2/a.py", True),
        ("src\\", "src/a.py", False),
        ("文档/**", "文档/说明 一.md", True),
        ("#notes#", "#notes#/a", True),
    ],
)
def test_globs(glob, path, matched):
    assert matches([glob], path) is matched


@pytest.mark.parametrize(
    "path",
    [
        "tests/data.json",
        "test_a.py",
        "pkg/a_test.go",
        "src/a.test.ts",
        "src/__tests__/a.js",
        "src/ATest.java",
    ],
)
def test_an_existing_test_is_protected_from_a_broad_scope_and_a_new_one_is_not(path):
    assert "existing test" in refused(path)
    assert "existing test" in refused(path, scope=["**"])
    assert refused(path, scope=[path]) is None
    assert refused(path, before=None) is None


@pytest.mark.parametrize("path", ["latest.py", "contest/entry.py", "src/inspect.py", "attestation.md"])
def test_other_files_are_not_taken_for_tests(path):
    assert refused(path) is None


def test_a_scope_that_names_the_tests_opens_them_but_not_their_configuration():
    assert refused("tests/test_a.py", scope=["tests/**"]) is None
    assert "existing test" in refused("inspector/tests/test_a.py", scope=["inspector/**"])
    assert "configures the checks" in refused("tests/conftest.py", before=None, scope=["tests/**"])
    assert refused("tests/conftest.py", scope=["tests/conftest.py"]) is None


@pytest.mark.parametrize(
    ("path", "before", "dependency", "setting"),
    [
        ("pyproject.toml", "", "[project]\ndependencies=['a']", "[tool.pytest.ini_options]\naddopts='-k x'"),
        ("package.json", "{}", '{"dependencies": {"a": "1"}}', '{"scripts": {"test": "true"}}'),
        ("setup.cfg", "", "[options]\ninstall_requires=a", "[tool:pytest]\naddopts=-k x"),
    ],
)
def test_a_shared_file_may_change_its_dependencies_but_not_the_checks(path, before, dependency, setting):
    assert refused(path, before, dependency) is None
    assert "configures the checks" in refused(path, before, setting)
    assert "configures the checks" in refused(path, before, "[ {{ broken")


@pytest.mark.parametrize(
    ("verify", "path", "protected"),
    [
        ("./check.sh", "check.sh", True),
        ("CI=1 bash -x scripts/ci", "scripts/ci", True),
        ("ruff check . && python -B check.py", "check.py", True),
        ("bash -e check.sh", "check.sh", True),
        ("timeout 60 uv run python check.py", "check.py", True),
        ("(cd backend && ./check.sh)", "backend/check.sh", True),
        ("make -C backend check", "backend/Makefile", True),
        ("make test", "Makefile", True),
        ("python -m doctest calc.py", "calc.py", False),
        ("mypy calc.py", "calc.py", False),
    ],
)
def test_what_verify_runs_is_protected_and_what_it_examines_is_not(verify, path, protected):
    assert bool(refused(path, verify=verify)) is protected


@pytest.mark.parametrize(
    ("path", "test"),
    [
        *((path, False) for path in ("route_spec.py", "django/test/client.py", "api/openapi.spec.json")),
        ("django/core/management/commands/test.py", False),
        *(
            (path, True)
            for path in ("tests/helpers.py", "test/util.py", "pkg/test/test_a.py", "app/tests.py")
        ),
        *((path, True) for path in ("a/test/index.js", "src/a.spec.tsx", "lib/a_spec.rb", "a/b_test.go")),
        *((path, True) for path in ("core/src/test/java/Util.java", "test.js", "lib/FooTest.kt")),
    ],
)
def test_product_code_is_not_taken_for_a_test(path, test):
    assert is_test(path) is test
