"""The manual's pages, and a shell to type their commands into."""

import os
import re
import subprocess

from tests.support.cli import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def filled(script, blanks):
    """With the reader's own values in place of the page's examples."""
    for example, value in blanks.items():
        assert example in script, f"the page no longer has {example}"
        script = script.replace(example, str(value))
    return script


def shell(script, cwd, **env):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=cwd,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
