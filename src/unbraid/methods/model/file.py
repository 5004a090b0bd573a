"""A model on disk: a zip of the network as ONNX and its settings as JSON. It holds no code."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from unbraid.errors import UnbraidError

BUNDLED = Path(__file__).with_name("bundled.model")
FORMAT = 1  # Names the features too: a network is only right with those it was trained on.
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


@dataclass(frozen=True)
class ModelFile:
    network: bytes = field(repr=False)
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
                network = archive.read("network.onnx")
                return cls(network, float(settings["slope"]), float(settings["offset"]))
        except FileNotFoundError as error:
            raise UnbraidError(f"{path}: no such model file.") from error
        except _UNREADABLE as error:
            raise damaged(path, error) from error

    def to_bytes(self) -> bytes:
        settings = {"format": FORMAT, "slope": self.slope, "offset": self.offset}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            # ZipInfo has a fixed date, so the same weights give the same bytes.
            archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(settings))
            archive.writestr(zipfile.ZipInfo("network.onnx"), self.network)
        return packed.getvalue()


def damaged(path: str | Path, cause: Exception) -> UnbraidError:
    reason = str(cause).partition("\n")[0][:100]
    return UnbraidError(
        f"{path}: is damaged, or is not a model file ({reason}). Make one with `unbraid train`."
    )
