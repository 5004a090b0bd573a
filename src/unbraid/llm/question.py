"""What a model is asked for, and whether its reply is that."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from unbraid.llm.base import Reply

Answer = TypeVar("Answer")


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


def fault(reply: Reply) -> str:
    if reply.ending == "complete":
        return "the answer was not a JSON object" if reply.text.strip() else "the answer was empty"
    return "the answer was a refusal" if reply.ending == "refused" else "the answer was cut off"


def whole_text(reply: Reply) -> str:
    if reply.ending != "complete" or not reply.text.strip():
        raise Unusable(fault(reply))
    return reply.text.strip()


def fields_of(reply: Reply, question: Question[Any]) -> dict[str, Any]:
    try:
        answer = json.loads(reply.text)
    except (ValueError, RecursionError):
        answer = None
    if reply.ending == "refused" or not isinstance(answer, dict):
        raise Unusable(fault(reply))
    for name, kind in question.fields.items():
        if isinstance(kind, tuple):
            if answer.get(name) not in kind:
                raise Unusable(f'"{name}" was not one of {", ".join(kind)}')
        elif type(answer.get(name)) is not int:
            raise Unusable(f'"{name}" was not a whole number')
    return answer
