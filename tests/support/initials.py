"""A project in which `initials('ada king')` must come to be 'AK', and a critic that sees nothing wrong."""

from tests.support.bench import Bench, Script, write_files
from tests.support.replies import finish, plan, replace, unit, verdict

CODE = "def initials(name):\n    return ''.join(word[0] for word in name.split())\n"
FIX = replace("names.py", "word[0]", "word[0].upper()")
TESTS = "tests/test_names.py"
UNITTEST = "python -m unittest"
PYTEST = (
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -qq --tb=line"
    " -p no:cacheprovider -p no:unraisableexception"
)


def case(name, body):
    return f"\n    def test_{name}(self):\n        {body}\n"


def suite(*cases):
    return "import unittest\n\nimport names\n\n\nclass Names(unittest.TestCase):" + "".join(cases)


GREEN = case("upper", "self.assertEqual(names.initials('Ada King'), 'AK')")
RED = case("lower", "self.assertEqual(names.initials('ada king'), 'AK')")
APPEND = replace(TESTS, GREEN, GREEN + RED)


def short(names):
    return [name.rpartition("::")[2] for name in names]


def initials(folder, *edits, files=(), verify=UNITTEST, task=(), draft=(), check=None, **roles):
    """One attempt, which makes these edits. Unless told otherwise, the verifier agrees to nothing."""
    write_files(folder, {"names.py": CODE, "tests/__init__.py": "", TESTS: suite(GREEN), **dict(files)})
    given = {
        "goal": "initials('ada king') must be 'AK'.",
        "verify": [verify],
        "repo": str(folder),
        "budget": {"attempts": 1, "plan_versions": 1, "mutant_seconds": 0},
        **dict(task),
    }
    covers = [f"R{number + 1}" for number in range(len(given.get("requirements", "1")))]
    roles = {
        "planner": [plan("Mend it.", unit("Mend it.", ["**"], check or verify, covers), **dict(draft))],
        "executor": [finish(*edits)],
        "verifier": lambda _: verdict("no"),
        **roles,
    }
    return Bench(given, Script(**roles))
