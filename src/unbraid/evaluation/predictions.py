"""Read another system's output: `split --to jsonl` rows, or links as in an annotation file."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog, log_name
from unbraid.evaluation.links import components, read_links
from unbraid.evaluation.scores import Prediction

# Placed messages by log or channel, then by id.
_Placed = dict[str, dict[str, Message]]


def read_predictions(path: Path, logs: Sequence[LabelledLog]) -> list[Prediction]:
    """A prediction for each log. Every labelled message must have one."""
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    by_log = _from_rows(path, content) if content.lstrip().startswith(b"{") else _from_links(path)
    predictions = []
    for log in logs:
        placed = by_log.get(log.name) or by_log.get(log_name(log.messages[0].channel), {})
        if len(logs) == len(by_log) == 1:
            (placed,) = by_log.values()
        ids = {index: log.messages[index].id for index in log.scored}
        if missing := [id for id in ids.values() if id not in placed]:
            raise UnbraidError(
                f"{path}: no prediction for {len(missing)} labelled messages of {log.name}, "
                f'starting with id "{missing[0]}". Its name must be their channel.'
            )
        predictions.append({index: placed[id] for index, id in ids.items()})
    return predictions


def _from_rows(path: Path, content: bytes) -> _Placed:
    by_log: _Placed = {}
    for number, line in enumerate(content.split(b"\n"), start=1):
        if not line.strip():
            continue
        try:
            row = orjson.loads(line)
            message = Message("", id=str(row["id"]), thread=str(row["thread"]))
            if row.get("parent") is not None:
                message.parent = str(row["parent"])
            if row.get("confidence") is not None:
                message.confidence = float(row["confidence"])
        except (ValueError, KeyError, TypeError) as error:
            raise UnbraidError(
                f'{path}, line {number}: expected a JSON object with "id" and "thread".'
            ) from error
        by_log.setdefault(log_name(str(row.get("channel", ""))), {})[message.id] = message
    return by_log


def _from_links(path: Path) -> _Placed:
    by_log: _Placed = {}
    for name, links in read_links(path).items():
        placed = by_log[log_name(name)] = {
            str(line): Message("", id=str(line), thread=str(first))
            for line, first in components(links).items()
        }
        for reply, parent in sorted(links):
            if parent != reply:
                placed[str(reply)].parent = str(parent)
    return by_log
