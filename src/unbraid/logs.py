"""Collect what is logged, for a caller that has no terminal to show it on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident


class _Collector(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.notes: list[tuple[int, str]] = []
        self._thread = get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.notes.append((record.levelno, record.getMessage()))


@contextmanager
def collected(name: str, level: int = logging.NOTSET) -> Iterator[list[tuple[int, str]]]:
    """The level and text of what this thread logs under a logger's name."""
    logger, collector = logging.getLogger(name), _Collector(level)
    logger.addHandler(collector)
    try:
        yield collector.notes
    finally:
        logger.removeHandler(collector)
