"""What the review hook says to the agent and to the user."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from engine.core.title import first_line
from engine.errors import EngineError, Halt

MOST_SEND_BACKS = 3

SEND_BACK_OPENING = "Probe Engine reviewed what you changed since the user's prompt, and it is not done yet."
"""Also how the hook knows its own message, when a host passes that on as if it were a new prompt."""

NO_PROMPT_SEEN = (
    "Probe Engine did not review the agent's work, because it has no record of the files as they were at "
    "your prompt. `engine review` checks the whole branch."
)


class Findings(NamedTuple):
    problems: str = ""
    """Empty if the agent may stop."""
    notes: Sequence[str] = ()
    """For the user, when the agent stops."""


def send_back(problems: str, times: int) -> str:
    return (
        f"{SEND_BACK_OPENING}\n\n{problems}\n"
        "Mend the cause. Do not skip, delete or weaken a test to get past this. If you believe that the "
        f"review is wrong, tell the user why. This is reminder {times} of {MOST_SEND_BACKS}."
    )


def still_wrong(problems: str) -> str:
    return f"Probe Engine sent the agent back {MOST_SEND_BACKS} times, and this is still wrong:\n\n{problems}"


def not_reviewed(error: BaseException) -> str:
    if isinstance(error, EngineError | Halt):
        cause = str(error)
    elif isinstance(error, KeyboardInterrupt):
        cause = "The hook was interrupted."
    else:
        cause = f"The hook failed with {type(error).__name__}: {error}"
    return f"Probe Engine could not review the agent's work. {cause}"


def model_unusable(error: Exception) -> str:
    return f"Only the tests were run, because the model cannot be used. {first_line(str(error))}"


def settings_changed(path: str) -> str:
    return f"The agent changed {path}. That did not count in this review, but it will from your next prompt."


def dismissed_since_prompt(run_id: str, finding: str) -> str:
    return (
        f"The problem {finding} was dismissed while the agent was working. That did not count in this "
        f"review, but it will from your next prompt. To undo it: `engine dismiss {run_id} {finding} --undo`"
    )


def branch_left_behind(branch: str) -> str:
    return (
        f"Probe Engine did not review the agent's commits on {branch}, because that branch is no longer "
        f"checked out. To review them, run `{shlex.join(['engine', 'review', branch])}`."
    )


def worktree_left_behind(folder: str) -> str:
    return f"Probe Engine did not review the agent's work in {folder}. Run `engine review` there."
