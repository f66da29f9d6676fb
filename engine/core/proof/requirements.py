"""The proof of each requirement: a witness, tests that pass on both sides, or a model's reading."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from engine.core.code.comparison import is_named
from engine.core.code.plan import RequirementKind
from engine.core.code.proof import Lack, RequirementProof
from engine.core.proof.observations import ReachMap
from engine.core.proof.questions import DoesCheckShow, DoesTextMeet, Doubt, Question, Rulings
from engine.core.proof.witnesses import Candidate, Standing, standing

MOST_NAMED = 20
"""How many tests are named in a question, or for a requirement that is kept."""


class Demand(NamedTuple):
    """One requirement, and what the plan and the executor say about its proof."""

    id: str
    text: str
    kind: RequirementKind = "change"
    named: tuple[str, ...] = ()
    """The executor's names for its witnesses."""
    of_its_units: frozenset[str] = frozenset()
    """The tests that first pass with the work of a unit that covers it."""
    example: str | None = None
    """A command from the user's own example, which the verifier has confirmed and which passes now."""
    waived: bool = False
    needs_a_test: bool = False
    """A command is not enough, because the case is to stay among the project's own tests."""


class Showing(NamedTuple):
    """What the tests show for a change that has broken nothing."""

    reach: ReachMap
    candidates: Mapping[str, Candidate]
    passing_on_both: Set[str] = frozenset()
    passing_on_old_code: Set[str] = frozenset()
    """The new tests that pass on the old code too."""
    base_ran: bool = True

    def standing(self, name: str) -> Standing:
        return standing(self.candidates[name], self.reach, base_ran=self.base_ran)

    @property
    def witnesses(self) -> list[str]:
        """The candidates that observation does not rule out."""
        ruled_out = ("runs_no_change", "base_could_not_run")
        return sorted(name for name in self.candidates if self.standing(name) not in ruled_out)


def prove(demands: Sequence[Demand], shown: Showing, rulings: Rulings) -> list[RequirementProof] | Question:
    proofs = []
    for demand in demands:
        proof = _prove(demand, demands, shown, rulings)
        if not isinstance(proof, RequirementProof):
            return proof
        proofs.append(proof)
    return proofs


def candidates_of(demand: Demand, candidates: Set[str]) -> set[str]:
    if not demand.named:
        return set(demand.of_its_units & candidates)
    exact = {name for name in candidates if is_named(demand.named, name)}
    return exact or {name for name in candidates if any(part in name for part in demand.named)}


def _prove(
    demand: Demand, demands: Sequence[Demand], shown: Showing, rulings: Rulings
) -> RequirementProof | Question:
    if demand.waived:
        return RequirementProof(id=demand.id, kind=demand.kind, status="waived")
    if demand.kind == "text":
        read = RequirementProof(id=demand.id, kind="text", status="read")
        return _if_agreed(DoesTextMeet(demand.id), read, rulings)
    return (
        _keep(demand, shown, rulings) if demand.kind == "keep" else _change(demand, demands, shown, rulings)
    )


def _change(
    demand: Demand, demands: Sequence[Demand], shown: Showing, rulings: Rulings
) -> RequirementProof | Question:
    offered = candidates_of(demand, shown.candidates.keys())
    standings = {name: shown.standing(name) for name in sorted(offered)}
    own = [name for name, each in standings.items() if each != "runs_no_change"]
    proved = RequirementProof(
        id=demand.id, kind="change", status="proved", witnesses=(*own, *filter(None, [demand.example]))
    )
    if demand.needs_a_test and all(shown.candidates[name].is_command for name in own):
        return _unproved(demand, "only_a_command")
    # The user's own word ties these to the requirement.
    quoted = [name for name, each in shown.candidates.items() if each.is_command and _quotes(demand, name)]
    if demand.example or quoted:
        return proved.but(witnesses=tuple(dict.fromkeys((*proved.witnesses, *quoted))))
    if not own:
        return _unproved(demand, *_lack(demand, offered, shown))

    others = [each for each in demands if each is not demand and each.kind == "change" and not each.waived]
    # A named witness is its requirement's, unless it is named for another too. An unnamed one is anybody's.
    rivals = [each for each in others if each.named or not demand.named]
    contested = set[str]().union(*(candidates_of(each, shown.candidates.keys()) for each in rivals))
    if any(standings[name] == "vouched" and name not in contested for name in own):
        return proved
    doubts: list[Doubt] = [
        "shared" if each == "vouched" else each for each in standings.values() if each != "runs_no_change"
    ]
    doubt = "shared" if "shared" in doubts else doubts[0]
    error = shown.candidates[own[0]].error
    return _if_agreed(
        DoesCheckShow(demand.id, tuple(own[:MOST_NAMED]), doubt, "change", error), proved, rulings
    )


def _quotes(demand: Demand, command: str) -> bool:
    """In backticks or on lines of its own, so that a goal that begins "make it" does not quote `make`."""
    return f"`{command}`" in demand.text or f"\n{command}\n" in f"\n{demand.text}\n"


def _lack(demand: Demand, offered: Set[str], shown: Showing) -> tuple[Lack, Set[str]]:
    if offered:
        return "runs_no_change", offered
    if shown.witnesses:
        return "not_named", set(shown.witnesses)
    return "no_witness", shown.passing_on_old_code


def _keep(demand: Demand, shown: Showing, rulings: Rulings) -> RequirementProof | Question:
    reach, both = shown.reach, shown.passing_on_both
    reaching = {each.place.path: reach.reaching(each.place.path) for each in reach.places}
    keeping = set[str]().union(*reaching.values()) & both
    kept = RequirementProof(
        id=demand.id, kind="keep", status="kept", witnesses=tuple(sorted(keeping or both)[:MOST_NAMED])
    )
    only_adds = all(each.kind == "new code" for each in reach.places)
    if not both:
        return _unproved(demand, "unreached")
    # No test of the base could run what was deleted whole, or the new code that a witness is there for.
    if not reach.places or (only_adds and not keeping and shown.witnesses):
        return kept
    if keeping and all(tests & {*both, *shown.witnesses} for tests in reaching.values()):
        return kept
    observed = all(path in reach.needing or not _has_open_place(reach, path) for path in reaching)
    if observed and not any(reaching.values()):
        return _unproved(demand, "unreached")
    return _if_agreed(DoesCheckShow(demand.id, kept.witnesses, "unknown_reach", "keep"), kept, rulings)


def _has_open_place(reach: ReachMap, path: str) -> bool:
    return any(reach.is_open(each.place) for each in reach.places if each.place.path == path)


def _if_agreed(
    question: DoesCheckShow | DoesTextMeet, proof: RequirementProof, rulings: Rulings
) -> RequirementProof | Question:
    """Anything but a clear yes is a no."""
    if question not in rulings:
        return question
    if rulings[question].verdict == "yes":
        return proof
    return proof.but(
        status="unproved",
        witnesses=(),
        lack="not_shown",
        about=proof.witnesses[:MOST_NAMED],
        missing=rulings[question].reason,
    )


def _unproved(demand: Demand, lack: Lack, about: Set[str] = frozenset()) -> RequirementProof:
    return RequirementProof(
        id=demand.id, kind=demand.kind, status="unproved", lack=lack, about=tuple(sorted(about)[:MOST_NAMED])
    )
