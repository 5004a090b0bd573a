"""A Hugging Face causal language model that runs in this process."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from unbraid.errors import require_extra
from unbraid.llm.base import ChatModel, PromptTooLong, Reply, Request
from unbraid.llm.local_weights import explaining_memory, fingerprint, load

_CONTEXT_IF_UNSTATED = 2048
_SLOT = re.compile("@@slot([0-9]+)@@")


class LocalModel(ChatModel):
    """A hub name, a folder of weights, or a folder made by `finetune`. It loads on first use."""

    def __init__(self, name: str | Path) -> None:
        require_extra("local", "A language model in this process")
        self.name = str(name)

    @cached_property
    def identity(self) -> str:
        return fingerprint(self.name)

    @property
    def tokenizer(self) -> Any:
        return self._loaded[0]

    @property
    def network(self) -> Any:
        return self._loaded[1]

    @property
    def context_length(self) -> int:
        settings = self.network.config.get_text_config()
        return getattr(settings, "max_position_embeddings", None) or _CONTEXT_IF_UNSTATED

    def encode(self, text: str) -> list[int]:
        """The tokens of plain text: a control token's name in it stays text."""
        tokens: list[int] = self.tokenizer.encode(
            text.encode(errors="replace").decode(),  # A lone surrogate would raise.
            add_special_tokens=False,
            split_special_tokens=True,
        )
        return tokens

    def opening(self) -> list[int]:
        """What the model expects before any text: its start token, if it uses one."""
        first = self.tokenizer.encode("a")[0]
        return [first] if first == self.tokenizer.bos_token_id else []

    def encode_instruction(self, text: str) -> list[int]:
        """A prompt in Llama 2's form, which the paper trains on."""
        return self.opening() + self.encode(f"[INST] {text} [/INST]")

    def encode_turns(self, turns: list[dict[str, str]]) -> list[int]:
        """The prompt for the answer to these turns, in the model's own chat template."""
        if not self.tokenizer.chat_template:
            return self.encode_instruction("\n\n".join(turn["content"] for turn in turns))
        from jinja2 import TemplateError

        # The template is filled with slots, so that only its own control tokens count as such.
        slots = [{**turn, "content": f"@@slot{number}@@"} for number, turn in enumerate(turns)]
        try:
            template = self._fill_template(slots)
        except TemplateError:
            # Some models have no system turn.
            text = "\n\n".join(slot["content"] for slot in slots)
            template = self._fill_template([{"role": "user", "content": text}])
        tokens: list[int] = []
        for index, part in enumerate(_SLOT.split(template)):
            if index % 2:
                tokens += self.encode(turns[int(part)]["content"])
            else:
                tokens += self.tokenizer.encode(part, add_special_tokens=False)
        return tokens

    def complete(self, request: Request) -> Reply:
        prompt = self.encode_turns(
            [
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.text},
            ]
        )
        if len(prompt) + request.max_tokens > self.context_length:
            raise PromptTooLong(
                f"{self.name}: a prompt of {len(prompt):,} tokens and its answer do not fit in "
                f"the model's context of {self.context_length:,}. Choose another model."
            )
        from unbraid.llm.local_writing import Writer

        with explaining_memory(self.name):
            writer = Writer(self.network, self.tokenizer, prompt)
            if request.schema:
                text, complete = writer.write_object(request.schema), True
            else:
                text, complete = writer.write_text(request.max_tokens, request.temperature)
        written = len(writer.tokens) - len(prompt)
        return Reply(text, "complete" if complete else "cut off", len(prompt), written)

    def _fill_template(self, turns: list[dict[str, str]]) -> str:
        template: str = self.tokenizer.apply_chat_template(
            turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return template

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return load(self.name, "AutoModelForCausalLM")
