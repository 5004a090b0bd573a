"""A small network over features of each message and its likely parents."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from unbraid.errors import UnbraidError
from unbraid.methods.base import Batch, Method, Stretch
from unbraid.methods.model.decode import Decoder, Option
from unbraid.methods.model.file import ModelFile, damaged
from unbraid.methods.model.scorer import Chances, score
from unbraid.methods.model.transcript import Transcript, transcribe
from unbraid.methods.model.workers import Workers, start_workers

MOST_GRANULARITY = 10

# Stretches that are scored together, with their transcripts and the scores to come.
_Job = tuple[list[tuple[Stretch, Transcript]], Callable[[], Chances]]


class Model(Method):
    """The bundled model, or one made by `unbraid train`.

    A positive `granularity` gives more and smaller conversations, and a negative one fewer.
    """

    batch_size = 8192

    def __init__(
        self,
        path: str | Path | ModelFile | None = None,
        *,
        granularity: float = 0.0,
        workers: int = 1,
        cluster: str | None = None,
    ) -> None:
        if not abs(granularity) <= MOST_GRANULARITY:
            raise UnbraidError(
                f"--granularity must be from -{MOST_GRANULARITY} to {MOST_GRANULARITY}. "
                "Try 1 for more and smaller conversations, or -1 for fewer."
            )
        self.file = file = path if isinstance(path, ModelFile) else ModelFile.load(path)
        try:
            if path is not None:  # The bundled network is opened later, beside the reading.
                score(file, [Transcript(["a"], ["b"], [0], [0], 0, 1)])
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise damaged(str(path), error) from error
        self.granularity = float(granularity)
        self._windows = file.design.windows
        self.history, self.look_ahead = self._windows.history, self._windows.look_ahead
        self._decoder = Decoder(granularity, file.slope, file.offset)
        self._where = workers, cluster

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        """A digest of the weights and settings: equal for two methods that place chat alike.

        It starts with "bundled:" for the bundled model with no setting changed.
        """
        described = f"{self.file.digest} {self.granularity + 0.0}"
        digest = hashlib.sha256(described.encode()).hexdigest()[:32]
        return f"bundled:{digest}" if self.file.bundled and not self.granularity else digest

    def with_granularity(self, granularity: float) -> "Model":
        """The same model at another setting."""
        workers, cluster = self._where
        return Model(self.file, granularity=granularity, workers=workers, cluster=cluster)

    def chances(self, stretch: Stretch) -> Iterator[tuple[Stretch, Chances]]:
        """The stretch in pieces, each with the network's scores before any granularity."""
        for piece in self._pieces(stretch):
            scored = score(self.file, [transcribe(piece, self._windows)])
            yield piece, self._rows_of(piece, scored)

    def place(self, stretch: Stretch) -> None:
        for piece, chances in self.chances(stretch):
            self._decoder.link(piece, chances)

    def rank(self, stretch: Stretch) -> Iterator[tuple[int, list[Option]]]:
        """Each undecided message's possible conversations, best first. Link it before the next."""
        for piece, chances in self.chances(stretch):
            yield from self._decoder.rank(piece, chances)

    def pipe(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """No score depends on a decision, so later batches are scored while this one is linked."""
        under_way: deque[tuple[Batch, list[_Job]]] = deque()
        backlog = self._workers.backlog
        try:
            for batch in batches:
                under_way.append((batch, list(self._start(batch))))
                if len(under_way) >= backlog:
                    yield self._finish(*under_way.popleft())
            while under_way:
                yield self._finish(*under_way.popleft())
        except BrokenExecutor as error:
            raise UnbraidError("A worker process stopped before the end.") from error

    @cached_property
    def _workers(self) -> Workers:
        return start_workers(self.file, *self._where)

    def _start(self, batch: Batch) -> Iterator[_Job]:
        # Many small channels share a job, since each job has a fixed cost.
        parts, rows = [], 0
        pieces = [piece for stretch in batch for piece in self._pieces(stretch)]
        for piece in pieces:
            transcript = transcribe(piece, self._windows)
            parts.append((piece, transcript))
            rows += len(transcript.texts)
            if rows >= self.batch_size or piece is pieces[-1]:
                yield parts, self._workers.submit([part for _, part in parts])
                parts, rows = [], 0

    def _pieces(self, stretch: Stretch) -> Iterator[Stretch]:
        """A backlog can come as one stretch, and scoring takes memory for every row."""
        for start in range(stretch.start, stretch.stop, self.batch_size):
            yield replace(stretch, start=start, stop=min(start + self.batch_size, stretch.stop))

    def _finish(self, batch: Batch, jobs: list[_Job]) -> Batch:
        for parts, wait_for_scores in jobs:
            chances, offset = wait_for_scores(), 0
            for stretch, transcript in parts:
                self._decoder.link(stretch, self._rows_of(stretch, chances, offset))
                offset += transcript.stop - transcript.start
        return batch

    def _rows_of(self, stretch: Stretch, chances: Chances, offset: int = 0) -> Chances:
        """Those of a stretch's new messages. The rows of its transcript begin at `offset`."""
        context = min(stretch.start, self._windows.network_context)
        return chances.rows(offset + context, stretch.stop - stretch.start)
