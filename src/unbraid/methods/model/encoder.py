"""Sentence embeddings, for the larger model that reads for meaning and teaches the small one."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np

from unbraid.errors import UnbraidError, require_extra
from unbraid.methods.model.arrays import Array

NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_BATCH_SIZE = 32
_TOKENS = 40
# Who is addressed is a feature already, and would pass for a shared subject.
_ADDRESS = re.compile(r"^\S+[:,]\s+(?=\S)|@\S+\s*")


class Encoder:
    """MiniLM in int8, downloaded once from Hugging Face. No text leaves the machine."""

    def __init__(self) -> None:
        require_extra("encoder", "The sentence encoder")
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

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
        self._known: dict[str, Array] = {}
        self.capacity = 20_000  # Neighbouring stretches overlap, so recent texts are kept.

    def meanings(self, texts: Sequence[str]) -> Array:
        """A unit vector for each message."""
        known = self._known if len(self._known) <= self.capacity else {}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            vectors = self._embed([_ADDRESS.sub("", text) for text in new])
            known.update(zip(new, vectors, strict=True))
        self._known = known
        return np.array([known[text] for text in texts])

    def _embed(self, texts: list[str]) -> Array:
        tokenized = [self._tokenizer.encode(text).ids for text in texts]
        vectors = np.empty((len(texts), DIMENSIONS), dtype=np.float32)

        def length(row: int) -> int:
            return len(tokenized[row])

        for _, alike in groupby(sorted(range(len(texts)), key=length), length):
            rows = list(alike)
            for at in range(0, len(rows), _BATCH_SIZE):
                ids = np.array([tokenized[row] for row in rows[at : at + _BATCH_SIZE]])
                feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
                vectors[rows[at : at + _BATCH_SIZE]] = self._session.run(None, feed)[0].sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def shared_encoder() -> Encoder:
    return Encoder()
