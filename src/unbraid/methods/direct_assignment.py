"""Direct Assignment (section 3.1.2 of the paper): the LLM names each message's conversation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from unbraid.llm.question import Question, Unusable
from unbraid.methods.base import Stretch
from unbraid.methods.message_by_message import MessageByMessage
from unbraid.methods.prompts.chat_lines import list_conversations


class DirectAssignment(MessageByMessage):
    def _question(self, stretch: Stretch, shown: range, lines: list[str]) -> Question[int]:
        conversations: dict[str, list[str]] = {}
        latest: dict[str, int] = {}
        for index, line in zip(shown[:-1], lines, strict=False):
            thread = stretch.messages[index].thread
            conversations.setdefault(thread, []).append(line)
            latest[thread] = index
        text = f"{list_conversations(conversations.values())}\n\nNext message:\n{lines[-1]}"
        read = partial(read_conversation_id, [shown[-1], *latest.values()])
        return Question(self.prompts["direct-assignment"], text, {"conversation_id": int}, read)


def read_conversation_id(meanings: Sequence[int], answer: dict[str, Any]) -> int:
    """The parent's index for the answer. `meanings[0]` is for a new conversation."""
    number: int = answer["conversation_id"]
    if not 0 <= number < len(meanings):
        raise Unusable(
            f"the conversation id {number} does not exist (the ids are 0 to {len(meanings) - 1})"
        )
    return meanings[number]
