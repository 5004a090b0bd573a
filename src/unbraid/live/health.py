"""One source's health, which it tells both the log and the inbox."""

import logging
import time
from dataclasses import replace
from threading import Lock
from typing import Any

from unbraid.inbox.sources import SourceHealth, SourceState
from unbraid.live.secrets import masked

logger = logging.getLogger(__name__)

_LONGEST_SENTENCE = 600
_MOST_PROBLEMS = 50


class Health:
    """Any thread can report to it. `now` is a new object after each change."""

    def __init__(self, name: str) -> None:
        self.now = SourceHealth(name)
        self._problems: dict[str, str] = {}
        self._unlogged: list[str] = []
        self._lock = Lock()

    def update(self, **fields: Any) -> None:
        with self._lock:
            self.now = replace(self.now, **fields)

    def enter(self, state: SourceState, detail: str = "") -> None:
        since = self.now.since if state is self.now.state else time.time()
        self.update(state=state, detail=sentence(detail), since=since)
        self._log_problems()

    def say(self, news: str) -> None:
        logger.info("%s: %s", self.now.name, sentence(news))

    def warn(self, news: str) -> None:
        logger.warning("%s: %s", self.now.name, sentence(news))

    def report(self, subject: str, problem: str) -> None:
        """Show a problem until `clear` is called for its subject. It is logged once."""
        problem = sentence(problem)
        if self._problems.get(subject) != problem:
            self._problems[subject] = problem
            self._unlogged.append(problem)
            self._show_problems()
            self._log_problems()

    def clear(self, subject: str) -> None:
        if self._problems.pop(subject, None):
            self._show_problems()

    def _log_problems(self) -> None:
        # A problem that stops it connecting becomes its error, so logging it now would repeat it.
        while self._unlogged and self.now.state not in (SourceState.CONNECTING, SourceState.FAILED):
            self.warn(self._unlogged.pop(0))

    def _show_problems(self) -> None:
        self.update(problems=tuple(self._problems.values())[-_MOST_PROBLEMS:])


def sentence(text: str) -> str:
    """Words that may quote a server, made fit for a log and a store."""
    text = masked(text).encode(errors="replace").decode()
    return " ".join(text.split())[:_LONGEST_SENTENCE]
