"""Best Response (section 3.1.1 of the paper): the LLM names the message that each one answers."""

from typing import Any

from unbraid.llm.question import Question, Unusable
from unbraid.methods.asking import MessageByMessage
from unbraid.methods.base import Stretch
from unbraid.methods.transcript import LINE_FORMAT

_EXAMPLES = 'Example answers: {"response_to": 1}, {"response_to": 14}, {"response_to": 37}'
_INSTRUCTIONS = {
    "chat": (
        "You are given a chat log in which every message has its own id in square brackets, and "
        "then the message that comes next. Which earlier message does the next one reply to or "
        "follow up? Answer with a JSON object that holds that message's id. If the next message "
        "appears to open a conversation of its own, or is only a system message, answer with its "
        f"own id.\n{LINE_FORMAT}\n{_EXAMPLES}"
    ),
    "script": (
        "You are given a dialogue in which every line has its own id in square brackets, and then "
        "the line that is spoken next. Which earlier line does the next one reply to or follow "
        "up? Answer with a JSON object that holds that line's id. If the next line appears to "
        f"open a conversation of its own, answer with its own id.\n{LINE_FORMAT}\n{_EXAMPLES}"
    ),
}


class BestResponse(MessageByMessage):
    def _question(self, stretch: Stretch, shown: range, lines: list[str]) -> Question[int]:
        # The source's ids can be long, and are chat like the rest, so the lines are numbered.
        *earlier, last = (f"[{number}] {line}" for number, line in enumerate(lines, 1))

        def read(answer: dict[str, Any]) -> int:
            number: int = answer["response_to"]
            if not 1 <= number <= len(shown):
                raise Unusable(f"the id {number} does not exist (the ids are 1 to {len(shown)})")
            return shown[number - 1]

        text = "\n".join(["Earlier messages:", *earlier, "", "Next message:", last])
        return Question(_INSTRUCTIONS[self.wording], text, {"response_to": int}, read)
