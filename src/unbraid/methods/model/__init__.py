"""The default method."""

from pathlib import Path

from unbraid.methods.silence import Silence


class Model(Silence):
    """Splits at silences until the network has weights."""

    def __init__(
        self, path: str | Path | None = None, *, workers: int = 1, cluster: str | None = None
    ) -> None:
        super().__init__(120)
