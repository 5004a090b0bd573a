"""Direct Assignment (section 3.1.2 of the paper): the LLM names each message's conversation."""

from collections.abc import Sequence
from typing import Any

from unbraid.llm.question import Question, Unusable
from unbraid.methods.asking import MessageByMessage
from unbraid.methods.base import Stretch
from unbraid.methods.transcript import LINE_FORMAT, list_conversations

_EXAMPLES = (
    'Example answers: {"conversation_id": 0}, {"conversation_id": 2}, {"conversation_id": 9}'
)
_INSTRUCTIONS = {
    "chat": (
        "You are given numbered conversations that were taken from a chat log, and then the "
        "message that comes next. Which conversation holds the message that the next one replies "
        "to or follows up? Answer with a JSON object that holds that conversation's id. If the "
        "next message appears to open a conversation of its own, or is only a system message, "
        f"answer with the id 0.\n{LINE_FORMAT}\n{_EXAMPLES}"
    ),
    "script": (
        "You are given a dialogue in which the lines of several movie scripts are tangled. The "
        "goal is to put each line in the numbered conversation that stands for its script. Answer "
        "with a JSON object that holds the conversation id of the script that the next line "
        "appears to come from. If it appears to open a conversation of its own, answer with the "
        f"id 0.\n{LINE_FORMAT}\n{_EXAMPLES}"
    ),
}


class DirectAssignment(MessageByMessage):
    def _question(self, stretch: Stretch, shown: range, lines: list[str]) -> Question[int]:
        conversations: dict[str, list[str]] = {}
        latest: dict[str, int] = {}
        for index, line in zip(shown[:-1], lines, strict=False):
            thread = stretch.messages[index].thread
            conversations.setdefault(thread, []).append(line)
            latest[thread] = index
        answers = [shown[-1], *latest.values()]
        return which_conversation(list(conversations.values()), lines[-1], answers, self.wording)


def which_conversation(
    conversations: list[list[str]], next_line: str, answers: Sequence[int], wording: str
) -> Question[int]:
    """The question. `answers` has what a new conversation stands for, then each listed one."""

    def read(answer: dict[str, Any]) -> int:
        number: int = answer["conversation_id"]
        if not 0 <= number < len(answers):
            raise Unusable(
                f"the conversation id {number} does not exist (the ids are 0 to {len(answers) - 1})"
            )
        return answers[number]

    text = f"{list_conversations(conversations)}\n\nNext message:\n{next_line}"
    return Question(_INSTRUCTIONS[wording], text, {"conversation_id": int}, read)
