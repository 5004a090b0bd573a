"""Build a method from its name and settings."""

from pathlib import Path

from unbraid.errors import UnbraidError
from unbraid.methods.base import Method

METHOD_NAMES = ("model",)


def load_method(
    name: str = "model",
    *,
    model: str | Path | None = None,
    workers: int = 1,
    cluster: str | None = None,
) -> Method:
    """The method called `name`. The settings are those of the command line."""
    if name not in METHOD_NAMES:
        raise UnbraidError(f'There is no method "{name}". Choose from {", ".join(METHOD_NAMES)}.')
    from unbraid.methods.model import Model

    return Model(model, workers=workers, cluster=cluster)


def as_method(method: str | Method) -> Method:
    """Let a caller name a method that needs no settings."""
    return load_method(method) if isinstance(method, str) else method
