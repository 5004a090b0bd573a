"""The Movie Dialogue set (Liu et al., 2020): a list of dialogues, each of interleaved scenes."""

from collections.abc import Iterable
from typing import Any

from unbraid.chat import Message
from unbraid.readers.app_json import Record, convert_all, export_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    messages = [
        message
        for number, dialogue in enumerate(records)
        for message in _dialogue(file, f"{file.origin.channel}/{number}", dialogue)
    ]
    return [Export(file.name, lambda: messages)]


def _dialogue(file: File, channel: str, dialogue: Any) -> Iterable[Message]:
    def convert(line: Record) -> Message:
        label = optional_id(line.get("label"))
        return Message(line["utterance"], line.get("speaker") or "", channel=channel, label=label)

    name = f"{file.name}, dialogue {channel}"
    return export_of(name, convert_all("Movie Dialogue", name, dialogue, convert), None).messages()
