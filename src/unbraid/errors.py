"""The failures that a user can mend, as opposed to bugs."""

from importlib.util import find_spec

_MODULES_OF_EXTRA = {
    "train": ("torch", "onnx", "onnxscript", "huggingface_hub", "tokenizers", "transformers"),
    "local": ("torch", "transformers", "peft", "accelerate"),
    "topics": ("sklearn",),
    "parquet": ("pyarrow",),
    "mcp": ("mcp",),
    "buckets": ("fsspec",),
    "cluster": ("distributed",),
    "discord": ("discord",),
    "slack": ("slack_sdk", "aiohttp"),
    "matrix": ("nio",),
    "zulip": ("zulip",),
}


class UnbraidError(Exception):
    """An expected failure. Its text names the file, the place, the cause and what to do."""


def require_extra(extra: str, purpose: str) -> None:
    """Stop with the install line unless the packages of an optional extra are there."""
    if not all(find_spec(module) for module in _MODULES_OF_EXTRA[extra]):
        raise UnbraidError(
            f'{purpose} needs the "{extra}" extra. Install it with: pip install "unbraid[{extra}]" '
            f'(in a clone: pip install ".[{extra}]")'
        )
