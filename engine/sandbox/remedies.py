"""What to tell the user of a machine that does not let bubblewrap create namespaces."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

OTHER_WAYS = (
    "To run commands in a container, name an image that podman or docker has, in ENGINE_IMAGE or as the "
    "task's `image`. To run them with your own rights, pass `--sandbox none`."
)

_APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
# The profile covers only the system's bubblewrap. If it named a path that the user can write, any program
# could be put there.
_PROFILE = "abi <abi/4.0>, profile probe-engine-bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
_PROFILE_FILE = "/etc/apparmor.d/probe-engine-bwrap"


def remedy(env: Mapping[str, str], root: Path = Path("/")) -> str:
    def setting(name: str) -> str | None:
        with suppress(OSError):
            return (root / "proc/sys" / name.replace(".", "/")).read_text(encoding="ascii").strip()
        return None

    restricted = setting(_APPARMOR) == "1"
    if (root / "run/.containerenv").exists():
        return (
            "This is a podman container. Start it with these options, which loosen its own confinement:\n  "
            "--security-opt unmask=ALL --security-opt label=disable"
        )
    if (root / ".dockerenv").exists():
        return (
            "This is a Docker container. Start it with these, which loosen its own confinement:\n"
            "  --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined"
        ) + f"\nAnd on its host, run:\n  sudo sysctl -w {_APPARMOR}=0" * restricted
    if restricted and env.get("RUNNER_ENVIRONMENT") == "github-hosted":
        step = f"- run: sudo sysctl -w {_APPARMOR}=0"
        return f"GitHub's runners restrict user namespaces. Add this step first:\n  {step}"
    if restricted:
        return (
            "AppArmor restricts user namespaces, as on Ubuntu from 24.04. Allow them to bubblewrap alone:\n"
            "  sudo apt install bubblewrap\n"
            f"  echo '{_PROFILE}' | sudo tee {_PROFILE_FILE}\n"
            f"  sudo apparmor_parser -r {_PROFILE_FILE}"
        )
    if off := [f"{name}={value}" for name, value in _SWITCHES.items() if setting(name) == "0"]:
        return f"User namespaces are switched off. Run:\n  sudo sysctl -w {' '.join(off)}"
    return (
        "It needs unprivileged user namespaces. A container's seccomp and AppArmor profiles must allow them."
    )
