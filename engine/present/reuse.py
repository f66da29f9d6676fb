"""What a review took from the review of the previous push, in words."""

from engine.present import words
from engine.review.outcome import Review

HEADING = "Since the previous review"

_OUTCOMES = {
    "mended": "Mended",
    "still_there": "Still there",
    "intended": "Now taken to be intended",
    "not_confirmed": "No longer confirmed, although its command still fails",
}


def sentences(review: Review) -> list[str]:
    if not (reuse := review.reused):
        return []
    told = [
        f"{_OUTCOMES[each.outcome]}: {each.claim}{f' ({each.path})' if each.path else ''}"
        for each in reuse.rechecks
    ]
    if reuse.files:
        told.append(
            f"The model was not asked again about {words.count(len(reuse.files), 'unchanged file')} that it "
            f"read in review {reuse.run_id}. `--fresh` has it read the whole change."
        )
    elif told:
        told.append(f"Review {reuse.run_id} found these. The model has read the whole change again.")
    if reuse.rulings:
        changes = words.count(reuse.rulings, "behaviour change")
        told.append(
            f"Review {reuse.run_id} found that the requirements ask for {changes}, and that was not checked "
            "again."
        )
    return told
