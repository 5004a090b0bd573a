"""Find and load Hugging Face weights without running their code or opening a pickle."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from unbraid.errors import UnbraidError

ADAPTER_SETTINGS = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
_DOWNLOADED = ["model*.safetensors", ADAPTER_WEIGHTS, "*.json", "*.txt", "*.model", "*.jinja"]
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory")
_MOST_ADAPTERS = 8

_log = logging.getLogger(__name__)


def load(name: str, model_class: str) -> tuple[Any, Any]:
    """The tokenizer and the network of a folder or a hub name, with any adapters merged in."""
    *adapters, base = _folders(name)
    with explaining_memory(name), _explaining_bad_files(name):
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        device, dtype = _hardware()
        tokenizer = transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False)
        network, report = getattr(transformers, model_class).from_pretrained(
            base,
            dtype=dtype,
            device_map=device,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            # transformers would fill these with random numbers.
            raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
        if not tokenizer.encode("chat", add_special_tokens=False):
            raise ValueError("it has no tokenizer files")
        for adapter in reversed(adapters):
            from peft import PeftModel

            network = PeftModel.from_pretrained(network, adapter).merge_and_unload()
    return tokenizer, network.eval()


def fingerprint(name: str) -> str:
    """Changes whenever the weights do, and is found without loading them."""
    files = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
        for folder in _folders(name)
        for file in sorted(folder.glob("*model*.safetensors"))
    ]
    return hashlib.sha256(repr(files).encode()).hexdigest()


@contextmanager
def explaining_memory(name: str) -> Iterator[None]:
    """Turn torch's several ways to run out of memory into one message."""
    try:
        yield
    except (MemoryError, RuntimeError, OSError) as error:
        if not _is_out_of_memory(error):
            raise
        raise UnbraidError(
            f"{name}: not enough memory for this model. Close other programs or choose a smaller "
            "--local-llm. CUDA_VISIBLE_DEVICES='' moves it from a small GPU to the CPU."
        ) from error


@contextmanager
def _explaining_bad_files(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The loaders share no narrower type.
        if isinstance(error, UnbraidError) or _is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it brings its own Python code, which unbraid never runs"
        raise UnbraidError(
            f"{name}: cannot be loaded: {cause.rstrip('.')}. Choose a model that transformers "
            "supports, with its tokenizer and safetensors weights."
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    said = str(error).lower()
    return isinstance(error, MemoryError) or any(words in said for words in _OUT_OF_MEMORY)


def _folders(name: str) -> list[Path]:
    """The folder of `name`, then that of the model it adapts, and so on to the full weights."""
    folders = [_folder(name)]
    with _explaining_bad_files(name):
        while (settings := folders[-1] / ADAPTER_SETTINGS).exists():
            if not (folders[-1] / ADAPTER_WEIGHTS).exists():
                raise ValueError(f"there is no {ADAPTER_WEIGHTS}, and pickles are never opened")
            if len(folders) > _MOST_ADAPTERS:
                raise ValueError(f"it stacks more than {_MOST_ADAPTERS} adapters")
            folders.append(_folder(json.loads(settings.read_bytes())["base_model_name_or_path"]))
        _refuse_pickles(folders[-1])
    return folders


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        is_known = try_to_load_from_cache(name, "config.json")
        if not is_known:
            _log.info("Fetching %s from the Hugging Face hub.", name)
        with disable_progress_bars() if is_known else nullcontext():
            return Path(snapshot_download(name, allow_patterns=_DOWNLOADED, ignore_patterns="*/*"))
    except Exception as error:  # The hub's errors, and those of its HTTP library.
        raise UnbraidError(
            f"{name}: is not a folder, and could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, the network and the free disk space. "
            "A gated model needs `hf auth login`."
        ) from error


def _refuse_pickles(folder: Path) -> None:
    """`use_safetensors` alone still follows a config or an index that names a pickle."""
    if not (folder / "config.json").exists():
        raise ValueError("there is no config.json")
    named = [json.loads((folder / "config.json").read_bytes()).get("transformers_weights")]
    for index in folder.glob("*.safetensors.index.json"):
        named += json.loads(index.read_bytes())["weight_map"].values()
    is_safe = (name.endswith(".safetensors") for name in named if name)
    if not any(folder.glob("*.safetensors")) or not all(is_safe):
        raise ValueError("its weights are not safetensors files, and pickles are never opened")


def _hardware() -> tuple[str, Any]:
    """Where to compute, and in bfloat16 where the hardware has it: three times as fast on a CPU."""
    import torch

    if torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if has_bfloat16 else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    return "cpu", torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
