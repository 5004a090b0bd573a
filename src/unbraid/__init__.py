"""Split a busy chat channel into its conversations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unbraid.api import split as split
    from unbraid.api import stream as stream
    from unbraid.archives import ask as ask
    from unbraid.archives import faq as faq
    from unbraid.chat import Message as Message
    from unbraid.chat import Thread as Thread
    from unbraid.chunking import chunks as chunks
    from unbraid.drafting import draft as draft
    from unbraid.engine.live import Splitter as Splitter
    from unbraid.errors import UnbraidError as UnbraidError
    from unbraid.evaluation.run import evaluate as evaluate
    from unbraid.frames import split_frame as split_frame
    from unbraid.inbox import Inbox as Inbox
    from unbraid.llm.choose import open_llm as open_llm
    from unbraid.methods.choose import load_method as load_method
    from unbraid.readers import read as read
    from unbraid.sharding import split_to_folder as split_to_folder
    from unbraid.training.model.run import train as train
    from unbraid.web import create_app as create_app
    from unbraid.web import serve as serve
    from unbraid.writers import write as write

# These libraries report on their use unless told not to, and they look only as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")

# Each name is imported on first use, so that `unbraid --help` loads none of them.
_HOMES = {
    "Inbox": "inbox",
    "Message": "chat",
    "Splitter": "engine.live",
    "Thread": "chat",
    "UnbraidError": "errors",
    "ask": "archives",
    "chunks": "chunking",
    "create_app": "web",
    "draft": "drafting",
    "evaluate": "evaluation.run",
    "faq": "archives",
    "load_method": "methods.choose",
    "open_llm": "llm.choose",
    "read": "readers",
    "serve": "web",
    "split": "api",
    "split_frame": "frames",
    "split_to_folder": "sharding",
    "stream": "api",
    "train": "training.model.run",
    "write": "writers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unbraid' has no attribute '{name}'")
    value = globals()[name] = getattr(import_module(f"unbraid.{_HOMES[name]}"), name)
    return value
