import pytest

from engine.core.probe.quotes import find_quote, whole_lines
from engine.core.probe.reproduction import fail_alike, flaw
from engine.core.snapshot import CommandResult

SOURCE = "def total(items):\n    amount = sum(items)\n    return -amount  # 退款金额\n"


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("amount = sum(items)", 2),
        ("amount  =  sum(items)\n\treturn -amount", 2),
        ("2|     amount = sum(items)\n3|     return -amount", 2),
        ("+    amount = sum(items)\n+    return -amount", 2),
        ("退款金额", 3),
        ("amount = sum(prices)", None),
        ("def total(items): ... return -amount", None),
        (".*", None),
        ("   ", None),
    ],
)
def test_a_quote_is_found_as_models_copy_it_and_never_when_it_is_altered(quote, line):
    assert find_quote(quote, SOURCE) == line


def test_a_quote_is_widened_to_its_lines_unless_they_are_huge_or_lack_part_of_it():
    assert whole_lines("(items):\n amount", SOURCE, 1) == "def total(items):\n    amount = sum(items)"
    assert whole_lines("sum(items) return", SOURCE, 2) == "sum(items) return"
    assert whole_lines("sum(items)", "x=1;" * 100 + "sum(items)", 1) == "sum(items)"


def flaw_in(command, output="AssertionError", exit_code=1):
    return flaw(CommandResult(command=command, exit_code=exit_code, output=output))


@pytest.mark.parametrize(
    "command",
    [
        "python -c 'import calc; print(calc.f(1))'; exit 1",
        "cat calc.py && false",
        "python -c 'import calc; assert 1 == 2'",
        "python -c 'import calc, sys; sys.exit(1)'",
        "python - <<'END'\nimport calc\nraise AssertionError(calc.f(1))\nEND",
        "node -e \"const c = require('./calc'); assert(false)\"",
    ],
)
def test_a_command_that_fails_whatever_the_code_does(command):
    assert flaw_in(command) == "it fails whatever the code does"


@pytest.mark.parametrize(
    "command",
    [
        "python calc.py | grep 10 || exit 1",
        "python calc.py | grep 10 && exit 0; exit 1",
        "python -c 'import calc, sys; sys.exit(calc.f(1) != 2)'",
        "python - <<END\nimport calc\nif calc.f(1) != 2:\n    raise AssertionError\nEND",
        "python - <<END\nimport calc\ntry: calc.f(-1)\nexcept ValueError: exit(0)\nassert False\nEND",
        "node -e \"if (require('./calc').f(1) !== 2) { throw new Error('wrong') }\"",
    ],
)
def test_a_command_whose_failure_depends_on_the_code(command):
    assert flaw_in(command) is None


def test_a_name_error_is_the_codes_own_only_when_it_is_raised_in_the_code():
    trace = "File \"<string>\", line 1\n{}NameError: name 'x' is not defined"
    assert flaw_in("python -c 'import calc; calc.f()'", trace.format('File "/r/calc.py", line 2\n')) is None
    assert "NameError" in flaw_in("python -c 'import calc; x'", trace.format(""))
    assert "NameError" in flaw_in(
        "echo x > /tmp/t.py; python /tmp/t.py", trace.format('File "/tmp/t.py", line 1\n')
    )


@pytest.mark.parametrize(
    ("output", "broken"),
    [
        ("ReferenceError: x is not defined\n    at exports.f (/r/calc.js:1:31)\n    at [eval]:1:4", False),
        ("ReferenceError: x is not defined\n    at [eval]:1:4\n    at node:internal/vm:209:10", True),
        ("E       NameError: name 'x' is not defined\n\ncalc.py:2: NameError\n1 failed in 0.1s", False),
    ],
)
def test_node_and_pytest_name_the_place_after_the_error(output, broken):
    assert bool(flaw_in("run-it", output)) is broken


def test_a_test_that_ran_may_say_anything():
    assert flaw_in("pytest", 'assert "can\'t open file" in out\n1 failed in 0.1s') is None


def test_a_module_that_the_base_lacks_is_not_the_same_failure():
    thrown, missing = (
        CommandResult(command="node -e \"require('./price').parse('1,000')\"", exit_code=1, output=output)
        for output in (
            "Error: bad price\n    at parse (/work/price.js:1:48)",
            "Error: Cannot find module './price'\n    at Module._load (node:internal/loader:1:2)",
        )
    )
    assert fail_alike(thrown, thrown) and not fail_alike(thrown, missing)
