"""Showing how far a followed run's tests have come."""

import time
from collections.abc import Iterator

from engine.api import Client
from engine.present import progress as progress_words
from engine.present.text import Row, one_line
from engine.store.progress import ProgressListener

LINE_EVERY_SECONDS = 10
"""A terminal has a live line. Anywhere else, such as in a CI log, a line is written this often."""
SAME_LINE_EVERY_SECONDS = 60


class Progress:
    def __init__(self, client: Client, run_id: str) -> None:
        self.step = ""
        """What the tests are doing now."""
        self._listener = ProgressListener(client.store.redis, run_id)
        self._told_failing: set[str] = set()
        self._last_line, self._last_text = time.monotonic(), ""

    def news(self, *, has_live_line: bool, has_moved_on: bool) -> Iterator[Row]:
        """`has_moved_on` says that the run has logged something, so that the last step is over."""
        latest = self._listener.latest()
        if has_moved_on:
            self.step = ""
        if not latest or has_moved_on:
            return
        self.step = progress_words.step(latest)
        # Elsewhere a test is often meant to fail, as on the old code or under a mutant.
        for name in latest.failing if latest.purpose == "verify" else ():
            if name not in self._told_failing:
                self._told_failing.add(name)
                yield Row("failing", one_line(name), "warn")
        pause = SAME_LINE_EVERY_SECONDS if self.step == self._last_text else LINE_EVERY_SECONDS
        if not has_live_line and time.monotonic() - self._last_line >= pause:
            self._last_line, self._last_text = time.monotonic(), self.step
            yield Row("", self.step, ink="quiet")

    def close(self) -> None:
        self._listener.close()
