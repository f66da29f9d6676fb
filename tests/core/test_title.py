import pytest

from engine.core.task import Task

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()\nKeyError: 3\n'


@pytest.mark.parametrize(
    ("goal", "title"),
    [
        ("Round up. Then test it.", "Round up. Then test it."),
        ("Round up. " + "Then test it. " * 9, "Round up."),
        ("word " * 30, "word " * 13 + "word..."),
        ("总价算错了。" + "长" * 80, "总价算错了。"),
        ("\n# Crash on start\n\nIt crashes.", "Crash on start"),
        ("Title: Crash on start\nIt crashes.", "Crash on start"),
        ("<!-- Fill\nthis in -->\n**Describe the bug**\n\nIt  crashes.\n\n## Steps", "It crashes."),
        ("### What happened?\n```\n$ run\n```\nIt hangs.", "It hangs."),
        (TRACEBACK, "KeyError: 3"),
        ("```\nsegfault\n```", "segfault"),
        ("Bug", "Bug"),
        ("", ""),
    ],
)
def test_a_goal_has_a_short_title(goal, title):
    assert Task(goal=goal).title == title
