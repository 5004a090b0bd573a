"""A model on disk: a zip of the network as ONNX, its settings as JSON, and plain numbers.

It holds no code.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.methods.model.design import Design, Windows
from unbraid.methods.model.lexicon import Lexicon

BUNDLED = Path(__file__).with_name("bundled.model")
FORMAT = 2
# Format 1 did not state its windows and features, since they were always these.
_DESIGN_OF_FORMAT_1 = Path(__file__).with_name("format-1.json")
_LARGEST_PART = 200 << 20
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    KeyError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True, eq=False)
class ModelFile:
    network: bytes = field(repr=False)
    design: Design
    # Format 1 has neither of these: its word vectors are inside its network.
    lexicon: Lexicon | None = field(repr=False)
    weights: bytes = field(repr=False)  # The network's, as float32, for training to go on from.
    # Confidence is the logistic of slope * logit(the network's own estimate) + offset.
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def load(cls, path: str | Path | None = None) -> "ModelFile":
        """Read a model made by `unbraid train`. "bundled" names the shipped one."""
        path = BUNDLED if path is None or path == "bundled" else Path(path)
        try:
            with zipfile.ZipFile(path) as archive:
                if any(part.file_size > _LARGEST_PART for part in archive.infolist()):
                    raise ValueError("it unpacks to more than 200 MB")
                settings = json.loads(archive.read("model.json"))
                if settings["format"] > FORMAT:
                    raise UnbraidError(f"{path}: was made by a newer unbraid. Upgrade to use it.")
                return cls._from_archive(archive, settings)
        except FileNotFoundError as error:
            raise UnbraidError(f"{path}: no such model file.") from error
        except _UNREADABLE as error:
            raise damaged(path, error) from error

    @classmethod
    def _from_archive(cls, archive: zipfile.ZipFile, settings: dict[str, Any]) -> "ModelFile":
        lexicon, weights = None, b""
        if settings["format"] == 1:
            settings |= json.loads(_DESIGN_OF_FORMAT_1.read_bytes())
        else:
            lexicon = Lexicon.from_bytes(archive.read("words.bin"))
            weights = archive.read("weights.bin")
        features = tuple(settings["message_features"]), tuple(settings["pair_features"])
        design = Design(Windows(**settings["windows"]), *features)
        calibration = float(settings["slope"]), float(settings["offset"])
        return cls(archive.read("network.onnx"), design, lexicon, weights, *calibration)

    def to_bytes(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in self._parts().items():
                # ZipInfo has a fixed date, so the same weights give the same bytes.
                archive.writestr(zipfile.ZipInfo(name), content)
        return packed.getvalue()

    @cached_property
    def digest(self) -> str:
        """Equal for equal contents, wherever the file lies and however it was zipped."""
        digest = hashlib.sha256()
        for content in self._parts().values():
            digest.update(content)
        return digest.hexdigest()

    @cached_property
    def bundled(self) -> bool:
        with zipfile.ZipFile(BUNDLED) as archive:
            return all(
                name in archive.namelist() and zlib.crc32(content) == archive.getinfo(name).CRC
                for name, content in self._parts().items()
            )

    def _parts(self) -> dict[str, bytes]:
        settings = {"format": FORMAT if self.lexicon else 1, **asdict(self.design)}
        settings |= {"slope": self.slope, "offset": self.offset}
        parts = {"model.json": json.dumps(settings).encode(), "network.onnx": self.network}
        if self.lexicon:
            parts |= {"weights.bin": self.weights, "words.bin": self.lexicon.to_bytes()}
        return parts


def damaged(path: str | Path, cause: Exception) -> UnbraidError:
    reason = str(cause).partition("\n")[0][:100]
    return UnbraidError(
        f"{path}: is damaged, or is not a model file ({reason}). Make one with `unbraid train`."
    )
