"""Best Response (section 3.1.1 of the paper): the LLM names the message that each one answers."""

from typing import Any

from unbraid.llm.question import Question, Unusable
from unbraid.methods.base import Stretch
from unbraid.methods.message_by_message import MessageByMessage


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
        return Question(self.prompts["best-response"], text, {"response_to": int}, read)
