"""What a user can type once a review has finished."""

from pathlib import Path

from engine.core.run import Run
from engine.present.invocation import review_command
from engine.present.text import NextStep
from engine.review.fixing import can_be_mended
from engine.review.outcome import review_of


def after_review(run: Run) -> list[NextStep]:
    """The likeliest first."""
    if not (review := review_of(run)) or review.verdict == "passed":
        return [NextStep(f"engine report {run.id}", "print the review as Markdown")]
    report = NextStep(f"engine report {run.id}", "print this as Markdown")
    if review.verdict == "inconclusive":
        flags = [word for added in dict.fromkeys(each.flags for each in review.causes) for word in added]
        enough = all(each.flags for each in review.causes)
        purpose = (
            "review again, with what the tests lacked" if enough else "review again, after the remedy above"
        )
        steps = [NextStep(review_command(run, flags, typed_in=Path.cwd()), purpose), report]
        # The flags remove the causes that were seen, and the missing servers would be the next.
        configure = NextStep("engine configure", "set up the servers and other steps that your CI has")
        return [configure, *steps] if run.guesses.servers_not_started else steps
    again = NextStep(review_command(run, typed_in=Path.cwd()), "review again, once you have mended it")
    if not can_be_mended(run):
        return [again, report]
    mend = NextStep(f"engine review --run {run.id} --fix", "have a model mend the problems")
    dismiss = NextStep(f"engine dismiss {run.id} {review.problems[0].id}", "set the first problem aside")
    return [again, mend, dismiss, report] if run.options.no_model else [mend, dismiss, report]
