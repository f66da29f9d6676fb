"""The budgets that are checked before each model call and each command."""

from engine.causes import Cause
from engine.core.chat import Profile
from engine.core.run import Run
from engine.errors import Halt


def allow_command(run: Run) -> None:
    minutes = run.task.budget.minutes
    if run.spent.seconds >= minutes * 60:
        raise Halt(Cause.LIMIT, name="minutes", limit=f"{minutes:g}", detail="")


def allow_call(run: Run, profile: Profile, prompt_tokens: int) -> None:
    allow_command(run)
    budget, spent = run.task.budget, run.spent
    if budget.usd is not None and profile.price is None and not run.options.replay:
        raise Halt(Cause.NO_PRICE, model=profile.model)
    if run.resumed and not spent.tokens:
        return  # A resume always buys a call, even one that is larger than the whole allowance.
    if spent.tokens + prompt_tokens > budget.tokens:
        detail = f"{spent.tokens:,} used, and the next prompt has about {prompt_tokens:,}."
        raise Halt(Cause.LIMIT, name="tokens", limit=f"{budget.tokens:,}", detail=detail)
    if budget.usd and profile.price and spent.usd + prompt_tokens * profile.price.input / 1e6 > budget.usd:
        detail = f"${spent.usd:.4f} used, and the next call would pass it."
        raise Halt(Cause.LIMIT, name="usd", limit=f"{budget.usd:g}", detail=detail)
