"""A fine-tuning folder: an adapter that `peft` can load, and what a run needs to go on."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.llm.local_weights import ADAPTER_SETTINGS, ADAPTER_WEIGHTS
from unbraid.output import open_output

_FILE_NAME = "checkpoint.safetensors"
_FORMAT = 1


@dataclass(slots=True)
class Progress:
    run: dict[str, Any]  # What must stay the same for a run to go on.
    loss_before: float
    step: int = 0


def read_progress(folder: Path, run: dict[str, Any]) -> Progress | None:
    """How far this run got, or None for a new one. A folder that holds other work is refused."""
    from safetensors import SafetensorError, safe_open

    path = folder / _FILE_NAME
    if not path.exists():
        # A write that was killed leaves a hidden file.
        if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
            raise UnbraidError(f"{folder}: is not an empty folder. Choose another for the output.")
        return None
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
        if int(metadata["version"]) > _FORMAT:
            raise UnbraidError(f"{path}: was written by a later unbraid. Upgrade to go on.")
        progress = Progress(**json.loads(metadata["progress"]))
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise UnbraidError(f"{path}: is damaged. Choose another folder to start again.") from error
    if changed := [name for name, value in run.items() if progress.run.get(name) != value]:
        raise UnbraidError(
            f"{folder}: holds a run with another {' and '.join(changed)}. Repeat that run's "
            "command to go on with it, or choose another folder."
        )
    return progress


def save(folder: Path, progress: Progress, network: Any, optimizer: Any) -> None:
    """Each file appears whole, and the checkpoint alone is enough to go on from."""
    import peft
    from safetensors.torch import save as serialize

    tensors = {}
    for name, weight in _trained(network).items():
        tensors[f"weight/{name}"] = weight.detach()
        tensors |= {f"{part}/{name}": value for part, value in optimizer.state[weight].items()}
    metadata = {"version": str(_FORMAT), "progress": json.dumps(asdict(progress))}
    adapter = peft.get_peft_model_state_dict(network, save_embedding_layers=False)
    settings = {**network.peft_config["default"].to_dict(), "inference_mode": True}
    settings["base_model_name_or_path"] = progress.run["model"]
    files = {
        _FILE_NAME: serialize(tensors, metadata),
        ADAPTER_WEIGHTS: serialize(adapter, {"format": "pt"}),
        ADAPTER_SETTINGS: json.dumps(settings, indent=2, default=sorted).encode(),
    }
    # The weights can memorise chat.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in files.items():
        with open_output(folder / name) as stream:
            stream.write(content)


def restore(folder: Path, network: Any, optimizer: Any) -> None:
    from safetensors.torch import load_file

    tensors = load_file(folder / _FILE_NAME)
    trained = _trained(network)
    numbers = {name: number for number, name in enumerate(trained)}
    state: dict[int, dict[str, Any]] = {}
    for key, tensor in tensors.items():
        part, name = key.split("/")
        if part == "weight":
            trained[name].data.copy_(tensor)
        else:
            state.setdefault(numbers[name], {})[part] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _trained(network: Any) -> dict[str, Any]:
    return {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
