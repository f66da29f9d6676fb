"""What the user asks for."""

from typing import Literal

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.service import Service
from engine.core.title import title_of

KindName = Literal["code", "research", "review"]

DEFAULTS_FILE = "engine.yaml"
"""At a repository's root, with the defaults of its tasks."""


class Requirement(Frozen):
    id: str
    text: str
    answer: bool = False
    """Given through `engine answer`. Where it disagrees with an earlier requirement, it wins."""


class Access(Frozen):
    """What commands may reach outside the workspace."""

    network: bool = Field(
        default=False, description="Let commands use the network, including the servers on your machine."
    )
    env: tuple[str, ...] = Field(
        default=(), description="The names of your environment variables that commands receive."
    )
    paths: tuple[str, ...] = Field(
        default=(),
        description="Outside paths that commands may read and write, and secret files that they may read.",
    )

    @property
    def granted(self) -> bool:
        return bool(self.network or self.env or self.paths)

    def widened(self, more: "Access") -> "Access":
        env, paths = dict.fromkeys(self.env + more.env), dict.fromkeys(self.paths + more.paths)
        return Access(network=self.network or more.network, env=tuple(env), paths=tuple(paths))


class Budget(Frozen):
    """Every limit. Reaching one blocks the run, and resuming grants it again."""

    tokens: int = Field(
        default=400_000, gt=0, description="The most tokens that all model calls together may use."
    )
    minutes: float = Field(
        default=30, gt=0, description="The most time that model calls and commands together may take."
    )
    usd: float | None = Field(
        default=None, gt=0, description="The most US dollars to spend. Every model in use must have a price."
    )
    plan_versions: int = Field(
        default=4, gt=0, description="How many versions of the plan may be drafted, including the first."
    )
    attempts: int = Field(default=3, gt=0, description="How often the executor may try one unit of work.")
    repairs: int = Field(
        default=3, gt=0, description="How often it may try to mend the reproduced issues of one unit."
    )
    turns: int = Field(default=30, gt=0, description="How many replies the executor may give in one attempt.")
    looks: int = Field(
        default=8, ge=0, description="How often a planner or critic may use its tools before it must answer."
    )
    retries: int = Field(
        default=2, ge=0, description="How often a model is asked again after an unusable reply."
    )
    command_seconds: float = Field(default=600, gt=0, description="The time limit for one command.")
    max_re_research: int = Field(
        default=2, ge=0, description="Research: rounds of looking into conflicts with memory."
    )
    max_rewrites: int = Field(
        default=2,
        ge=0,
        description="Research: how many rewrites are allowed for the facts, and how many for the text.",
    )
    fetch_seconds: float = Field(default=30, gt=0, description="Research: time to get one page or search.")
    source_megabytes: float = Field(default=20, gt=0, description="Research: size of one file or page.")
    mutant_seconds: float | None = Field(
        default=None,
        ge=0,
        description="The time for making changed lines wrong on purpose, to see whether the tests notice. By "
        "default it is twice one run of `verify`, and at least 20. 0 switches this off. A few lines may "
        "still be altered to find the one that breaks a test.",
    )
    reproduction_seconds: float = Field(
        default=60, gt=0, description="Time for a planner's or critic's command."
    )
    memory_megabytes: int = Field(default=4096, ge=16, description="With `image`: memory for one command.")
    processes: int = Field(
        default=2048, ge=16, description="With `image`: one command's processes and threads."
    )


class Task(Frozen):
    goal: str = Field(description="What should be true when the run is done.")
    verify: tuple[str, ...] = Field(
        default=(), description="The commands that run the tests, and must pass. A code task needs them."
    )
    results: tuple[str, ...] = Field(
        default=(), description="Globs of the reports that `verify` writes: JUnit XML, TAP or Go's JSON."
    )
    kind: KindName = Field(default="code", description="What the run delivers: a diff, a report or a review.")
    repo: str = Field(default=".", description="A folder, relative to the task file, or a git URL.")
    requirements: tuple[str, ...] = Field(
        default=(),
        description="What the work must do, numbered R1, R2 and so on. With none, the goal is R1.",
    )
    write_scope: tuple[str, ...] = Field(
        default=(), description="Globs of the files that the run may write. By default it may write any."
    )
    sensitive: tuple[str, ...] = Field(
        default=(), description="Globs of the files to which every change is high risk."
    )
    risk: Literal["auto", "low", "high"] = Field(
        default="auto", description="High-risk work is searched for defects more thoroughly."
    )
    plan: str | None = Field(default=None, description="A Markdown plan of your own to start from.")
    setup: tuple[str, ...] = Field(
        default=(), description="Commands that install dependencies, with the network."
    )
    build: tuple[str, ...] = Field(
        default=(), description="Commands that build the project before its tests run. They have no network."
    )
    services: tuple[Service, ...] = Field(
        default=(), description="Servers that run beside the tests, such as `postgres`, `redis` or `mysql`."
    )
    env: dict[str, str] = Field(default={}, description="Variables for every command, with literal values.")
    generated: tuple[str, ...] = Field(
        default=(),
        description="Globs of generated files. No model reads them, and none is made wrong on purpose.",
    )
    image: str | None = Field(default=None, description="A podman or docker image in which commands run.")
    proof: Literal["required", "report"] = Field(
        default="required",
        description="With `report`, a run may end with unproved requirements, and names them.",
    )
    known_failures: tuple[str, ...] = Field(
        default=(), description="Tests that already fail, and may go on failing: ids, files or patterns."
    )
    sources: tuple[str, ...] = Field(default=(), description="Research: folders, files and URLs to read.")
    memory: str = Field(default="default", description="Research: the memory to check against and add to.")
    base: str | None = Field(
        default=None, description="Review: what to compare with. Default: the default branch."
    )
    head: str | None = Field(
        default=None, description="Review: a branch or a range. Default: the working tree."
    )
    access: Access = Access()
    probe_access: Access = Field(
        default=Access(), description="The same, for a planner's or critic's commands."
    )
    budget: Budget = Budget()

    @property
    def title(self) -> str:
        """The goal in one short line."""
        return title_of(self.goal)

    def numbered_requirements(self) -> tuple[Requirement, ...]:
        texts = self.requirements or (self.goal,)
        return tuple(Requirement(id=f"R{number}", text=text) for number, text in enumerate(texts, 1))
