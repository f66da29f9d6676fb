"""Finding the podman or docker that has an image, and what that image holds."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any, NamedTuple

from engine.errors import EngineError

ANSWER_SECONDS = 60

_HOW_TO_START = {
    "podman": "On macOS, run `podman machine start`.",
    "docker": "Start Docker Desktop, or run `sudo systemctl start docker`, as a user of the group `docker`.",
}


class RuntimeFailure(EngineError):
    """Podman or docker failed. The message is in its own words."""


class Image(NamedTuple):
    runtime: str
    id: str
    env: Mapping[str, str]
    user: str
    """The user and group ids under which a container creates files that belong to the user."""
    on_docker_desktop: bool


def find_image(name: str) -> Image:
    """Finds an image that is already here. Pulling one would use the user's credentials, time and disk."""
    # A relative entry names the working directory, which may be a repository that nobody has vetted.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    problems = []
    for kind, how_to_start in _HOW_TO_START.items():
        if not (runtime := shutil.which(kind, path=path)):
            continue
        try:
            facts = json.loads(ask(runtime, "info", "--format", "{{json .}}"))
            user = _user(facts)
        except RuntimeFailure as error:
            problems.append(f"{kind} does not answer ({error}). {how_to_start}")
            continue
        try:
            (found,) = json.loads(ask(runtime, "image", "inspect", "--", name))
        except RuntimeFailure as error:
            pull = f"{kind} pull {shlex.quote(name)}"
            problems.append(f"{kind} has no image {name} ({error}). Run `{pull}`, or build it.")
            continue
        settings = (found.get("Config") or {}).get("Env") or ()
        env = dict(each.partition("=")[::2] for each in settings)
        return Image(runtime, found["Id"], env, user, facts.get("OperatingSystem") == "Docker Desktop")
    raise EngineError("\n".join(problems) or f"The image {name} needs podman or docker on PATH. Install one.")


def ask(runtime: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [runtime, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise RuntimeFailure(f"it gave no answer for {ANSWER_SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise RuntimeFailure(str(error)) from error
    if done.returncode:
        lines = (line for line in done.stderr.splitlines() if line.strip() and "level=warning" not in line)
        raise RuntimeFailure(" ".join(lines).removesuffix(".") or f"exit code {done.returncode}")
    return done.stdout


def _user(facts: Mapping[str, Any]) -> str:
    """The ids to run as. Rootless podman or docker maps the container's root to the user."""
    if errors := facts.get("ServerErrors"):  # Some versions of docker exit with 0 when the daemon is away.
        raise RuntimeFailure(errors[0].removesuffix("."))
    podman = facts.get("host", {}).get("security", {}).get("rootless")
    docker = "name=rootless" in (facts.get("SecurityOptions") or ())
    return "0:0" if podman or docker else f"{os.getuid()}:{os.getgid()}"
