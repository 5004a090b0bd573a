"""The yardstick: merely embedding messages with int8 MiniLM, run at its best."""

import os
import time

import numpy as np

from unbraid.training.model.encoder import load_network, load_tokenizer

BATCH_SIZE = 32


def embedding_rate(texts: list[str]) -> float:
    """Messages a second on every core, in batches of like length. Loading is not timed."""
    tokenizer, session = load_tokenizer(256), load_network(os.cpu_count())

    started = time.perf_counter()
    tokenized = sorted((encoding.ids for encoding in tokenizer.encode_batch(texts)), key=len)
    for start in range(0, len(tokenized), BATCH_SIZE):
        batch = tokenized[start : start + BATCH_SIZE]
        ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
        mask = (ids != 0).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        np.einsum("btd,bt->bd", session.run(None, inputs)[0], mask.astype(np.float32))
    return len(texts) / (time.perf_counter() - started)
