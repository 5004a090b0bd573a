"""Fine-tuning pairs, of mixed chat and the same chat sorted, and their two forms in a file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from unbraid.chat import Message, group_threads
from unbraid.errors import UnbraidError
from unbraid.llm.local_transcript import chat_line
from unbraid.llm.quoting import defuse

FORMS = ("inst", "chat", "jsonl")

_INSTRUCTIONS = (
    "Sort these chat messages into conversations. Copy every message, keep the order within "
    "each conversation, and leave an empty line between conversations."
)
_INST = re.compile(r"(?:<s>)?\[INST\](.*?)\[/INST\](.*?)(?:</s>)?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: str
    answer: str
    # The turns before the prompt, for a model's own chat template. None is the paper's form.
    earlier: list[dict[str, str]] | None = None

    def halves(self) -> list["Pair"]:
        """The pairs of the first and the last half of the mixed lines, if it can be halved."""
        mixed = self.prompt.split("\n")
        threads = [thread.split("\n") for thread in self.answer.split("\n\n")]
        if len(mixed) < 2 or sorted(mixed) != sorted(line for t in threads for line in t):
            return []
        middle = len(mixed) // 2
        unplaced = Counter(mixed[:middle])
        first, last = [], []
        for thread in threads:
            cut = 0
            while cut < len(thread) and unplaced[thread[cut]]:
                unplaced[thread[cut]] -= 1
                cut += 1
            first.append(thread[:cut])
            last.append(thread[cut:])
        return [
            Pair("\n".join(lines), _joined(parts), self.earlier)
            for lines, parts in ((mixed[:middle], first), (mixed[middle:], last))
        ]


def rows(groups: Iterable[list[Message]], form: str) -> Iterator[dict[str, Any]]:
    """What `mix` writes: a row for each group, or in the form "jsonl" for each message."""
    if form not in FORMS:
        raise UnbraidError(f'There is no form "{form}". Choose from {", ".join(FORMS)}.')
    for group in groups:
        if form == "jsonl":
            yield from (message.to_dict() for message in group)
            continue
        line_of = {message.id: defuse(chat_line(message)) for message in group}
        mixed = "\n".join(line_of.values())
        answer = _joined([line_of[m.id] for m in t.messages] for t in group_threads(group))
        if form == "inst":
            yield {"text": f"<s>[INST] {mixed} [/INST] {answer}</s>"}
        else:
            turns = {"system": _INSTRUCTIONS, "user": mixed, "assistant": answer}
            yield {"messages": [{"role": role, "content": text} for role, text in turns.items()]}


def read_pairs(path: Path) -> list[Pair]:
    """The pairs in a file of either form, or none if it is some other kind of file."""
    pairs: list[Pair] = []
    if not path.is_file():
        return pairs
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            if pair := _parse(line):
                pairs.append(pair)
            elif pairs:
                raise UnbraidError(
                    f"{path}, line {number}: is not a pair like the lines before it. A pair is "
                    '{"text": "<s>[INST] ... [/INST] ...</s>"}, or {"messages": [...]} that ends '
                    "with a user's turn and an assistant's."
                )
            else:
                break
    return pairs


def _parse(line: str) -> Pair | None:
    try:
        row = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    match row:
        case {
            "messages": [
                *earlier,
                {"role": "user", "content": str(prompt)},
                {"role": "assistant", "content": str(answer)},
            ]
        } if all(map(_is_turn, earlier)):
            return Pair(prompt, answer, earlier)
        case {"text": str(text)} if "thread" not in row and (parts := _INST.fullmatch(text)):
            return Pair(parts[1].strip(), parts[2].strip())
    return None


def _is_turn(turn: Any) -> bool:
    return (
        isinstance(turn, dict)
        and turn.get("role") in ("system", "user", "assistant")
        and isinstance(turn.get("content"), str)
    )


def _joined(threads: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in threads if lines)
