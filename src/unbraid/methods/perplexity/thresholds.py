"""Where fitted thresholds are kept: with a folder's weights, or in the user's settings."""

import json
import math
from pathlib import Path
from urllib.parse import quote

from click import get_app_dir

from unbraid.errors import UnbraidError
from unbraid.llm.local import LocalModel
from unbraid.output import open_output

_FILE_NAME = "unbraid-thresholds.json"
_FORMAT = 1

# From `unbraid fit-threshold` on the Ubuntu IRC training logs: see docs/perplexity.md.
_SHIPPED = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": {"conditional": -28.7, "paper": 37.1},
}


def find_threshold(model: LocalModel, rule: str) -> float | None:
    """The threshold that was fitted for this model and rule, if there is one."""
    return _read(_path(model)).get(rule, _SHIPPED.get(model.name, {}).get(rule))


def save_threshold(model: LocalModel, rule: str, threshold: float) -> Path:
    """Keep a threshold where `find_threshold` looks. Returns the file."""
    path = _path(model)
    thresholds = {**_read(path), rule: threshold}
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(path) as stream:
        stream.write(json.dumps({"format": _FORMAT, "thresholds": thresholds}).encode() + b"\n")
    return path


def forget_thresholds(folder: Path) -> None:
    """Drop a model folder's thresholds, because its weights are about to change."""
    (folder / _FILE_NAME).unlink(missing_ok=True)


def _path(model: LocalModel) -> Path:
    if Path(model.name).is_dir():
        return Path(model.name) / _FILE_NAME
    return Path(get_app_dir("unbraid")) / "thresholds" / f"{quote(model.name, safe='')}.json"


def _read(path: Path) -> dict[str, float]:
    if not path.exists():
        return {}
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] > _FORMAT:
            raise UnbraidError(f"{path}: was written by a later unbraid. Upgrade to read it.")
        thresholds = {rule: float(value) for rule, value in saved["thresholds"].items()}
        if not all(map(math.isfinite, thresholds.values())):
            raise ValueError("a threshold is not finite")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnbraidError(
            f"{path}: is not a file of thresholds. Delete it, and run `unbraid fit-threshold`."
        ) from error
    return thresholds
