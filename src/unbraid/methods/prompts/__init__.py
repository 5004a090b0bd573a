"""The instructions that each LLM method sends: unbraid's own, or those in a user's file."""

import tomllib
from pathlib import Path

from unbraid.errors import UnbraidError

WORDINGS = ("chat", "script")

Prompts = dict[str, str]  # By the names in chat.toml.


def load_prompts(wording: str = "chat", path: str | Path | None = None) -> Prompts:
    """The prompts of a wording, with those that the TOML file at `path` gives in their place."""
    if wording not in WORDINGS:
        raise UnbraidError(f'There is no wording "{wording}". Choose {" or ".join(WORDINGS)}.')
    prompts = _bundled("chat") | _bundled(wording)
    return prompts if path is None else prompts | _read(Path(path), list(prompts))


def _bundled(wording: str) -> Prompts:
    return tomllib.loads(Path(__file__).with_name(f"{wording}.toml").read_text("utf-8"))


def _read(path: Path, names: list[str]) -> Prompts:
    form = f'Write each as NAME = """your instructions""", with a name from {", ".join(names)}.'
    try:
        prompts = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise UnbraidError(f"{path}: the prompts cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UnbraidError(f"{path}: is not TOML in UTF-8: {error}. {form}") from error
    if not prompts:
        raise UnbraidError(f"{path}: holds no prompts. {form}")
    for name, text in prompts.items():
        if name not in names:
            raise UnbraidError(f'{path}: there is no prompt "{name}". {form}')
        if not isinstance(text, str) or not text.strip():
            raise UnbraidError(f'{path}: the prompt "{name}" holds no text. {form}')
    return prompts
