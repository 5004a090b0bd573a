"""Read uploaded files, without letting their temporary folder show in names or errors."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self, Unpack

from unbraid.chat import ChannelInfo, Message
from unbraid.errors import UnbraidError
from unbraid.readers import read
from unbraid.readers.choices import ChoiceNeeded
from unbraid.readers.options import ReadOptions

# A log that is named only for its day takes its folder's name as its channel's.
_FOLDER = "uploaded"
_LONGEST_NAME = 255  # Bytes.
_OR_AN_OPTION = re.compile(r"(, or |\. )[A-Za-z :]+ --[a-z].*$")
_DEEPEST = 32
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\]')


class Upload:
    """One file, or one folder of files, kept until the block ends."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="unbraid-", ignore_cleanup_errors=True)
        self._root = Path(self._temporary.name, _FOLDER)
        self._root.mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._temporary.cleanup()

    def create(self, *names: str) -> IO[bytes]:
        """A new file, inside any folders that come before it. Its name can give a log its day."""
        for name in names or [""]:
            if not name.strip(". ") or re.search(r"[/\x00-\x1f\ud800-\udfff]", name):
                raise UnbraidError(f"{name!a} is not the name of a file. Give it another.")
            if len(name.encode()) > _LONGEST_NAME:
                raise UnbraidError(f"{name[:40]}…: the name is too long. Give it a shorter one.")
        if len(names) > _DEEPEST:
            raise UnbraidError(f"{names[0]}: has folders more than {_DEEPEST} deep.")
        if os.name == "nt":
            names = tuple(_NOT_ON_WINDOWS.sub("_", name) for name in names)
        path = self._root.joinpath(*names)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("xb")
        except (FileExistsError, NotADirectoryError) as error:
            raise UnbraidError(f"{'/'.join(names)}: was sent twice.") from error

    def messages(self, **options: Unpack[ReadOptions]) -> Iterator[Message]:
        infos: dict[ChannelInfo, ChannelInfo] = {}
        if not (paths := sorted(self._root.iterdir())):
            raise UnbraidError("The folder holds no chat.")
        try:
            for message in read(paths, **options):
                if info := message.channel_info:
                    if info not in infos:
                        home = "" if info.home == _FOLDER else info.home
                        infos[info] = info._replace(folder=info.folder and "", home=home)
                    message.channel_info = infos[info]
                yield message
        except UnbraidError as error:
            error.args = (self.as_sent(str(error)),)
            if isinstance(error, ChoiceNeeded):
                error.file = self.as_sent(error.file)
            raise

    def as_sent(self, text: str) -> str:
        """Remove our temporary paths and command-line advice from a message for the uploader."""
        return _OR_AN_OPTION.sub(".", text.replace(f"{self._root}{os.sep}", ""))
