"""The Movie Dialogue set (Liu et al., 2020): a list of dialogues, each of interleaved scenes."""

from collections.abc import Iterable
from typing import Any

from unbraid.chat import Message
from unbraid.readers.app_json import Record, converted, export_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    messages = [
        message
        for number, dialogue in enumerate(records)
        for message in _dialogue(file, f"{file.origin.channel}/{number}", dialogue)
    ]
    return [Export(file.name, lambda: messages, numbered=True)]


def _dialogue(file: File, channel: str, dialogue: Any) -> Iterable[Message]:
    info = file.origin.info("movie")._replace(name=channel)

    def convert(line: Record) -> Message:
        text, label = line["utterance"], optional_id(line.get("label"))
        return Message(
            text, line.get("speaker") or "", channel=channel, label=label, channel_info=info
        )

    messages = converted("Movie Dialogue", f"{file.name}, dialogue {channel}", dialogue, convert)
    return export_of(file, messages, None).messages()
