"""The sentence encoder that the model's word vectors are distilled from."""

from collections.abc import Sequence
from itertools import groupby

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


class Encoder:
    """MiniLM in int8, downloaded once from Hugging Face. No text leaves the machine."""

    def __init__(self) -> None:
        try:
            vocabulary = hf_hub_download(NAME, "tokenizer.json")
            weights = hf_hub_download(NAME, "onnx/model_quantized.onnx")
        except OSError as error:
            raise UnbraidError(f"{NAME} could not be downloaded from huggingface.co.") from error
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_TOKENS)
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])

    def vocabulary(self) -> list[str]:
        """Its words and pieces of words, the commonest first."""
        numbers = self._tokenizer.get_vocab()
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
