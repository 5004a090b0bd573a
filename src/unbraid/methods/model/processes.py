"""Scoring in other processes of this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.scorer import Chances, score
from unbraid.methods.model.transcript import Transcript

_model_of_process: ModelFile  # Sent to each worker process once, since it is large.


class Processes:
    """Other processes make the inputs too."""

    def __init__(self, model: ModelFile, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(count, context, _start_process, (model,))
        self.backlog = 2 * count + 1

    def submit(self, transcripts: list[Transcript]) -> Callable[[], Chances]:
        return self._executor.submit(_score_in_process, transcripts).result


def _start_process(model: ModelFile) -> None:
    global _model_of_process
    _model_of_process = model
    follow_parent()


def _score_in_process(transcripts: list[Transcript]) -> Chances:
    return score(_model_of_process, transcripts)


def follow_parent() -> None:
    """Leave Ctrl-C to the main process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
