"""The tutorial, typed from top to bottom. It downloads its project from the package index."""

import re

from tests.manual.pages import PAGES, shell
from tests.support.cli import ROOT

# A step is a block of commands, and the output that the page shows before the next such block.
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:(?!^```).)*(?:^```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
IDS_AND_TIMES = re.compile(r"(?<=The problem's id is )[0-9a-f]+|(?<= in )[\d.]+s\b.*")
READER = {
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "PIP_CONSTRAINT": str(ROOT / "constraints.txt"),
}


def typed(script, folder):
    """What the commands print, and the exit code of the last one."""
    printed = shell(f"code=0\n{script.strip()} || code=$?\necho $code", folder, **READER)
    *lines, code = printed.splitlines(keepends=True)
    return "".join(lines), int(code)


def agrees(shown, printed):
    """Whether the page shows exactly what was printed. A line of three dots stands for any lines."""
    shown, printed = (IDS_AND_TIMES.sub("", text) for text in (shown, printed))
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, shown.split("...\n"))), printed)


def test_each_step_prints_what_the_tutorial_shows(tmp_path):
    (setup, _), *steps = STEP.findall(PAGES["tutorial.md"].read_text())
    shell(setup, tmp_path, **READER)
    review_codes = []
    for script, shown in steps:
        printed, code = typed(script, tmp_path / "tutorial")
        assert agrees(shown, printed), f"{script}\nprinted:\n{printed}"
        if "engine review" in script:
            review_codes.append(code)
        else:
            assert code == 0, script
    assert review_codes == [0, 1, 1, 0, 1]
