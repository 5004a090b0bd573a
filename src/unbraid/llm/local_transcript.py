"""The form in which a local model reads a conversation, in detection and in fine-tuning."""

from unbraid.chat import Message
from unbraid.llm.local import LocalModel

_HEADING = "A conversation in a chat channel:\n\n"
_LONGEST_TRANSCRIPT = 2048
_LONGEST_LINE = 96
_MOST_CHARACTERS_PER_TOKEN = 16


def chat_line(message: Message) -> str:
    """The author and the text on one line, so that no text can pass for another message."""
    return " ".join(f"{message.author or 'someone'}: {message.text}".split())


class Transcript:
    """Tokens for a heading and for each message, cut to what the model's context holds."""

    def __init__(self, model: LocalModel) -> None:
        self._model = model
        self.longest = min(model.context_length, _LONGEST_TRANSCRIPT)
        self.longest_line = min(_LONGEST_LINE, self.longest // 4)
        self.heading = (model.opening() + model.encode(_HEADING))[: self.longest // 4]

    def line(self, text: str) -> list[int]:
        tokens = self._model.encode(text[: self.longest_line * _MOST_CHARACTERS_PER_TOKEN])
        ending = self._model.encode("\n")
        return tokens[: self.longest_line - len(ending)] + ending

    def message(self, message: Message) -> list[int]:
        return self.line(chat_line(message))
