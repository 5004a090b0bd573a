"""The triage model on disk: plain numbers in a zip, alone or beside a splitter's model."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from unbraid.errors import UnbraidError
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.file import damaged
from unbraid.methods.model.lexicon import Lexicon
from unbraid.triage.model import BUNDLED, FOLDER
from unbraid.triage.model.turns import TURN_FEATURES
from unbraid.triage.model.wording import HASH_BITS, TRAITS

FORMAT = 1  # A change to the features or the shapes needs a new format.
TOKEN, WINDOW, POOLED, WIDTH, MEMORY, LAYERS = 24, 3, 64, 64, 16, 2
UNBENT = 16  # How many of the pooled features are plain sums, with no ReLU.
ACTS, STATES, BEST, URGENCIES = slice(0, 8), slice(8, 11), slice(11, 13), slice(13, 17)

# Fixed point: every number is a whole multiple of a power of two. Sums of products are then exact,
# so a result depends neither on the BLAS nor on how messages are batched.
STEP, WEIGHT_STEP = 1 / 64, 1 / 256

# Inputs and outputs of each dense layer. Its last row is the bias.
SHAPES = {
    "window": (WINDOW * TOKEN, POOLED),
    "urgency": (POOLED, URGENCIES.stop - URGENCIES.start),
    "message": (POOLED + TRAITS + TURN_FEATURES, WIDTH),
    **{f"gate{layer}": (WIDTH, 2 * MEMORY) for layer in range(LAYERS)},
    **{f"recall{layer}": (WIDTH + MEMORY, WIDTH) for layer in range(LAYERS)},
    "output": (WIDTH, URGENCIES.start),
}
_LARGEST_PART = 50 << 20
_UNREADABLE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, KeyError, TypeError)


@dataclass(frozen=True, eq=False)
class TriageModel:
    lexicon: Lexicon  # Its vectors are int8, in units of STEP.
    hashed: Array  # A vector for each hash: int8, in units of STEP.
    layers: Mapping[str, Array]  # float32

    def to_bytes(self, beside: bytes = b"") -> bytes:
        """The model as a zip. Given a splitter's model file as `beside`, the zip holds both."""
        parts = {
            "model.json": json.dumps({"format": FORMAT}).encode(),
            "keys.bin": self.lexicon.keys.astype("<u4").tobytes(),
            "words.bin": self.lexicon.vectors.tobytes(),
            "hashed.bin": self.hashed.tobytes(),
        }
        for name, layer in self.layers.items():
            parts[f"{name}.bin"] = np.rint(layer / WEIGHT_STEP).astype("<i2").tobytes()
        packed = io.BytesIO(beside)
        with zipfile.ZipFile(packed, "a") as archive:
            for name, content in parts.items():
                # ZipInfo has a fixed date, so the same weights give the same bytes.
                archive.writestr(zipfile.ZipInfo(FOLDER + name), content)
        return packed.getvalue()


def holds_a_model(path: str | Path) -> bool:
    """Whether a model file has a triage model beside the splitter's."""
    return zipfile.is_zipfile(path) and zipfile.Path(path, f"{FOLDER}model.json").exists()


def load(path: str | Path | None = None) -> TriageModel:
    """The bundled model, or one that `unbraid train` adapted."""
    path = BUNDLED if path is None or path == "bundled" else Path(path)
    try:
        return _read(path, path.stat().st_mtime_ns)
    except FileNotFoundError as error:
        raise UnbraidError(f"{path}: no such model file.") from error
    except (*_UNREADABLE, ValueError) as error:
        raise damaged(path, error) from error


@lru_cache(maxsize=2)
def _read(path: Path, modified: int) -> TriageModel:
    with zipfile.ZipFile(path) as archive:
        if any(part.file_size > _LARGEST_PART for part in archive.infolist()):
            raise ValueError("it unpacks to more than 50 MB")
        if f"{FOLDER}model.json" not in archive.namelist():
            raise UnbraidError(
                f"{path}: has learned nothing about triage. Train it on a store with done marks."
            )
        if json.loads(archive.read(f"{FOLDER}model.json"))["format"] > FORMAT:
            raise UnbraidError(f"{path}: was made by a newer unbraid. Upgrade to use it.")

        def numbers(name: str, kind: str, *shape: int) -> Array:
            return np.frombuffer(archive.read(f"{FOLDER}{name}.bin"), kind).reshape(shape)

        keys = numbers("keys", "<u4", -1)
        return TriageModel(
            Lexicon(keys, numbers("words", "i1", len(keys), TOKEN)),
            numbers("hashed", "i1", 1 << HASH_BITS, TOKEN),
            {
                name: numbers(name, "<i2", inputs + 1, outputs) * np.float32(WEIGHT_STEP)
                for name, (inputs, outputs) in SHAPES.items()
            },
        )
