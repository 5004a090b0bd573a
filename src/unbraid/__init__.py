"""Split a busy chat channel into its conversations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unbraid.api import split, stream
    from unbraid.chat import Message, Thread
    from unbraid.engine.live import Splitter
    from unbraid.errors import UnbraidError
    from unbraid.methods.choose import load_method
    from unbraid.readers import read

__all__ = [
    "Message",
    "Splitter",
    "Thread",
    "UnbraidError",
    "load_method",
    "read",
    "split",
    "stream",
]

# Each name is imported on first use, so that `unbraid --help` loads none of them.
_HOMES = {
    "Message": "chat",
    "Splitter": "engine.live",
    "Thread": "chat",
    "UnbraidError": "errors",
    "load_method": "methods.choose",
    "read": "readers",
    "split": "api",
    "stream": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unbraid' has no attribute '{name}'")
    return getattr(import_module(f"unbraid.{_HOMES[name]}"), name)
