"""What a model is asked for, and whether its reply is that."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from unbraid.llm.base import Reply

Answer = TypeVar("Answer")

_THINKING = re.compile(
    r"\s*<(think|thinking|thought)>.*?(?:</\1>|\Z)"
    r"|\s*\[THINK\].*?(?:\[/THINK\]|\Z)"
    # Some chat templates write the opening tag into the prompt.
    r"|(?:(?!<think>).)*?</think>(?=\s*[\n{])",
    re.S,
)
_CODE_FENCE = re.compile(r"```(?:json)?(.*?)```", re.S | re.I)
_FAULTS = {
    "cut off": "the answer was cut off",
    "refused": "the answer was a refusal",
    "filtered": "the server's content filter blocked the request",
}


class Unusable(Exception):
    """What is wrong with an answer, in words that the model is told: "there is no id 7"."""


@dataclass(frozen=True, slots=True)
class Question(Generic[Answer]):
    """A prompt whose answer is a JSON object."""

    instructions: str
    text: str
    fields: dict[str, tuple[str, ...] | type[int]]  # Each is an integer, or one of some words.
    read: Callable[[dict[str, Any]], Answer]  # Raises `Unusable`.


def schema_of(question: Question[Any]) -> dict[str, Any]:
    # Ids are checked here, not listed in the schema: OpenAI compiles each new schema anew.
    properties = {
        name: {"type": "string", "enum": list(kind)}
        if isinstance(kind, tuple)
        else {"type": "integer"}
        for name, kind in question.fields.items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def without_thinking(text: str) -> str:
    """A reasoning model's answer alone. Many servers leave its thinking at the start."""
    thinking = _THINKING.match(text)
    return text[thinking.end() if thinking else 0 :].strip()


def fault(reply: Reply) -> str:
    if reply.ending == "complete":
        return "the answer was not a JSON object" if reply.text else "the answer was empty"
    return _FAULTS[reply.ending]


def whole_text(reply: Reply) -> str:
    if reply.ending != "complete" or not reply.text:
        raise Unusable(fault(reply))
    return reply.text


def fields_of(reply: Reply, question: Question[Any]) -> dict[str, Any]:
    fenced = _CODE_FENCE.findall(reply.text)
    try:
        answer = json.loads(fenced[-1] if fenced else reply.text)
    except (ValueError, RecursionError):
        answer = None
    if reply.ending in ("refused", "filtered") or not isinstance(answer, dict):
        raise Unusable(fault(reply))
    for name, kind in question.fields.items():
        if isinstance(kind, tuple):
            if answer.get(name) not in kind:
                raise Unusable(f'"{name}" was not one of {", ".join(kind)}')
        elif type(answer.get(name)) is not int:
            raise Unusable(f'"{name}" was not a whole number')
    return answer
