"""Chat as documents for a search index, in one call."""

from typing import Any

from unbraid.api import only_store, stream
from unbraid.chat import Thread
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method
from unbraid.readers import Source
from unbraid.writers import Choices, prepare
from unbraid.writers.chunks import chunks_of
from unbraid.writers.layout import DEFAULT_MAX_CHARS, Layout


def chunks(
    source: Source | list[Thread],
    method: str | Method | None = None,
    *,
    max_chars: int = DEFAULT_MAX_CHARS,
    **options: Any,
) -> list[dict[str, Any]]:
    """The rows of `split --to chunks`, for anything that `unbraid.split` takes or returns.

    `options` are those of `unbraid.split`, and those of `unbraid.write` that choose and hide.
    """
    choices = {name: options.pop(name) for name in Choices.__annotations__ if name in options}
    layout = Layout(max_chars)
    chat: Any = source
    if not choices.get("settings") and (store := only_store(chat)):
        from unbraid.store import Store

        with Store(store, read_only=True) as opened:
            choices["settings"] = opened.settings
    if not (isinstance(source, list) and source and isinstance(source[0], Thread)):
        chat = stream(chat, method, **options)
    elif method or options:
        raise UnbraidError("These conversations are split already, so no such option applies.")
    return list(chunks_of(prepare(chat, "chunks", **choices), layout))
