"""The sentence encoder that the model's word vectors are distilled from."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from unbraid.errors import UnbraidError
from unbraid.methods.model.arrays import Array

NAME = "Xenova/all-MiniLM-L6-v2"
_DIMENSIONS = 384
_BATCH_SIZE = 32
_TOKENS = 40


def load_tokenizer(most_tokens: int) -> Any:
    """MiniLM's tokenizer, without padding."""
    # Version 1.0 of the library changed its calls but not its file, so the settings go in there.
    settings = _tokenizer_settings()
    settings["padding"] = None
    settings["truncation"]["max_length"] = most_tokens
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def load_network(threads: int = 0) -> onnxruntime.InferenceSession:
    """MiniLM's network. With 0 threads, ONNX Runtime chooses how many."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    weights = _download("onnx/model_quantized.onnx")
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _tokenizer_settings() -> Any:
    return json.loads(Path(_download("tokenizer.json")).read_bytes())


def _download(file: str) -> str:
    try:
        return hf_hub_download(NAME, file)
    except OSError as error:
        raise UnbraidError(f"{NAME} could not be downloaded from huggingface.co.") from error


class Encoder:
    """MiniLM in int8, downloaded once from Hugging Face. No text leaves the machine."""

    def __init__(self) -> None:
        self._tokenizer = load_tokenizer(_TOKENS)
        self._session = load_network()

    def vocabulary(self) -> list[str]:
        """Its words and pieces of words, the commonest first."""
        numbers = _tokenizer_settings()["model"]["vocab"]
        return sorted(numbers, key=numbers.__getitem__)

    def meanings(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""
        tokenized = [self._tokenizer.encode(text).ids for text in texts]
        vectors = np.empty((len(texts), _DIMENSIONS), dtype=np.float32)

        def length(row: int) -> int:
            return len(tokenized[row])

        for _, alike in groupby(sorted(range(len(texts)), key=length), length):
            rows = list(alike)
            for at in range(0, len(rows), _BATCH_SIZE):
                ids = np.array([tokenized[row] for row in rows[at : at + _BATCH_SIZE]])
                feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
                vectors[rows[at : at + _BATCH_SIZE]] = self._session.run(None, feed)[0].sum(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
