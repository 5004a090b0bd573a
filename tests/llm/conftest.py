import logging

import pytest

from unbraid.llm.waiting import pause


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which are noted and not taken."""
    waits = []

    def note(seconds=0):
        waits.extend([seconds] if seconds else [])
        pause()

    monkeypatch.setattr("unbraid.llm.calls.pause", note)
    return waits


@pytest.fixture
def notes(caplog, monkeypatch):
    # The command line, in other tests, stops the package's notes from reaching the root logger.
    monkeypatch.setattr(logging.getLogger("unbraid"), "propagate", True)
    return caplog
