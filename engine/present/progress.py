"""What a run's tests are doing now, in words."""

from engine.core.proof.progress import SuiteProgress

_STEPS = {
    "verify": "Testing the change",
    "baseline": "Testing the code before the change",
    "list of tests": "Listing the tests from before the change",
    "the base's own tests": "Running the old tests on the new code",
    "tests on the base": "Running the new tests on the old code",
    "witnesses alone": "Running the new tests by themselves",
    "without the excused tests": "Running the test command again, without the tests that already failed",
    "rerun": "Running the failed tests again",
    "blame": "Looking for the line that causes a failure",
    "reach": "Finding which tests need the changed files",
    "mutant": "Running the tests with one line altered on purpose",
    "what the tests lack": "Checking whether skipped or failing tests lack a file, variable or server",
}


def step(progress: SuiteProgress) -> str:
    doing = _STEPS.get(progress.purpose, f"Running the tests ({progress.purpose})")
    if progress.total:
        return f"{doing}: {progress.done:,} of {progress.total:,} tests"
    return f"{doing}: {progress.done:,} done" if progress.done else doing
