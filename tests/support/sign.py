"""A program for the evaluation, and a model whose doubts are right about only its buggy version."""

from tests.support.replies import accused, finish, ledger, verdict, write

CORRECT = "def sign(n):\n    return (n > 0) - (n < 0)"
PROGRAM = {
    "name": "sign",
    "docstring": '"""1 for a positive number, -1 for a negative one, and 0 for 0."""',
    "solution": CORRECT,
    "buggy_program": "def sign(n):\n    return int(n > 0)",
    "tests": "assert [sign(n) for n in (-77, 0, 77)] == [-1, 0, 1]",
}


def eager_critic_and_obliging_executor(body):
    system, user = (message["content"] for message in body["messages"][:2])
    if system.startswith("Assume"):
        command = 'python3 -c "from solution import sign; assert sign(-1) == -1"'
        evidence = {"command": command, "prediction": "AssertionError"} if "Diff" in user else {}
        return ledger(accused("Negative numbers are mishandled.", **evidence))
    if "verdict" in system:
        return verdict("required" if '"required"' in system else "yes")
    return finish(write("solution.py", CORRECT + ("\n" if "int(n > 0)" in user else " + 1\n")))
