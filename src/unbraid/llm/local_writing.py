"""Decoding: free text, or a JSON object that can only fit its schema."""

import json
from collections.abc import Iterable
from typing import Any

import torch

from unbraid.llm.waiting import check

_MOST_DIGITS = 9


class Writer:
    """Generates text after a prompt."""

    def __init__(self, network: Any, tokenizer: Any, prompt: list[int]) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self.tokens = prompt.copy()
        self._cache = None
        self._tokens_cached = 0

    def write_text(self, max_tokens: int, temperature: float = 0) -> tuple[str, bool]:
        """The text, and whether the model ended it by itself."""
        stated = self._network.generation_config.eos_token_id
        endings = {self._tokenizer.eos_token_id, *(stated if type(stated) is list else [stated])}
        start = len(self.tokens)
        while len(self.tokens) < start + max_tokens:
            if (token := self._next(temperature=temperature)) in endings:
                break
            self.tokens.append(token)
        written = self.tokens[start:]
        return self._tokenizer.decode(written, skip_special_tokens=True), len(written) < max_tokens

    def write_object(self, schema: dict[str, Any]) -> str:
        """A flat object of whole numbers and enumerated strings. The model picks only values."""
        answer: dict[str, int | str] = {}
        for name, field in schema["properties"].items():
            key = f'{"," if answer else "{"}"{name}":'
            if "enum" in field:
                self.tokens += self._encode(f'{key} "')
                answer[name] = self._write_choice(field["enum"])
            else:
                self.tokens += self._encode(f"{key} ")
                answer[name] = self._write_number()
        return json.dumps(answer)

    def _write_choice(self, choices: list[str]) -> str:
        unwritten = {choice: self._encode(choice) + self._encode('"') for choice in choices}
        while len(unwritten) > 1:
            token = self._next(tokens[0] for tokens in unwritten.values())
            self.tokens.append(token)
            unwritten = {name: rest[1:] for name, rest in unwritten.items() if rest[0] == token}
        [(choice, rest)] = unwritten.items()
        self.tokens += rest
        return choice

    def _write_number(self) -> int:
        vocabulary = self._tokenizer.get_vocab().items()
        digits = {token: text for text, token in vocabulary if text.isascii() and text.isdigit()}
        number = ""
        while len(number) < _MOST_DIGITS:
            token = self._next(None if number else digits)
            if token not in digits:
                break
            self.tokens.append(token)
            number += digits[token]
        return int(number)

    @torch.inference_mode()
    def _next(self, allowed: Iterable[int] | None = None, temperature: float = 0) -> int:
        """The likeliest next token, or a sampled one. Call it only after adding tokens."""
        check()
        unread = torch.tensor([self.tokens[self._tokens_cached :]], device=self._network.device)
        output = self._network(unread, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cache = output.get("cache")
        self._tokens_cached = 0 if self._cache is None else len(self.tokens)
        logits = output.logits[0, -1]
        if temperature:
            return int((logits.float() / temperature).softmax(0).multinomial(1))
        if allowed is None:
            return int(logits.argmax())
        tokens = sorted(allowed)
        return tokens[int(logits[tokens].argmax())]

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        return tokens
