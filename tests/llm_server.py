"""A loopback server that speaks OpenAI's chat protocol, and an answerer that knows the labels."""

import json
import math
import re
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from unbraid.llm.quoting import estimate_tokens


@dataclass
class Call:
    body: dict
    headers: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def text(self):
        return self.body["messages"][1]["content"]

    @property
    def fields(self):
        """What the answer must hold: nothing for free text."""
        schema = self.body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        return list(schema.get("properties", ()))

    @property
    def tokens(self):
        return estimate_tokens(self.instructions + self.text)


@dataclass
class Response:
    status: int
    body: dict | str
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", refusal=None, prompt_tokens=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}
    if prompt_tokens:
        body["usage"] = {"prompt_tokens": prompt_tokens, "completion_tokens": 7}
    return Response(200, body)


def failure(status, message="it failed", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class LLMServer(ThreadingHTTPServer):
    """`answer(call)` gives a Response, a text, or a dict to be sent as JSON text."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {"llm": "stand-in", "base_url": self.url}
        self.options = ["--llm", "stand-in", "--base-url", self.url]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(body, {name.lower(): value for name, value in self.headers.items()})
        self.server.calls.append(call)
        response = self.server.answer(call)
        if not isinstance(response, Response):
            content = response if isinstance(response, str) else json.dumps(response)
            response = completion(content, prompt_tokens=call.tokens)
        data = response.body if isinstance(response.body, str) else json.dumps(response.body)
        headers = {"Content-Type": "application/json", "Content-Length": len(data.encode())}
        with suppress(ConnectionError):  # The client timed out, or was killed.
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data.encode())

    def log_message(self, *arguments):
        pass


_STRING = r'"(?:[^"\\]|\\.)*"'
_LINE = re.compile(
    r"(?:\[(\w+)\] |\(([\w ]+)\) )?"
    r"(?:(?:[\d-]+ )??(\d\d:\d\d) |now |<?\d+ \w+ (?:ago|later) )?"
    rf"({_STRING}): ({_STRING})"
)


@dataclass
class Line:
    conversation: int | None
    id: str | None
    clock: str | None
    author: str
    text: str
    note: str | None  # In the hybrid's latest messages: where the line was placed.


def lines_of(call):
    """The messages of a prompt, as a careful reader would tell them apart."""
    lines, conversation = [], None
    for line in call.text.splitlines():
        if heading := re.fullmatch(r"Conversation (\d+):", line):
            conversation = int(heading[1])
        elif not line:
            conversation = None
        elif match := _LINE.fullmatch(line):
            author, text = json.loads(match[4]), json.loads(match[5])
            lines.append(Line(conversation, match[1], match[3], author, text, match[2]))
    return lines


class Oracle:
    """Answers every method's questions from the messages' labels, and sees only the prompt."""

    def __init__(self, messages):
        self._spoken = [message for message in messages if not message.system]
        self._by_author = defaultdict(list)
        for position, message in enumerate(self._spoken):
            clock = message.time and f"{message.time:%H:%M}"
            self._by_author[message.author].append((position, clock, _squeezed(message.text)))

    def __call__(self, call):
        if "action" in call.fields:
            return json.loads(json.loads(call.text.splitlines()[-1]).split("Decision: ")[1])
        lines = lines_of(call)
        if not call.fields:
            return f"I compared the conversations.\nDecision: {json.dumps(self._mend(lines))}"
        *earlier, last = lines
        now = self._position(last, [line for line in earlier if line.note])
        label = self._label(last, now)
        listed = [line for line in earlier if not line.note]
        same = [line for line in listed if label and self._label(line, now - 1) == label]
        if "response_to" in call.fields:
            return {"response_to": int((same or [last])[-1].id)}
        votes = Counter(line.conversation for line in reversed(same))
        return {"conversation_id": max(votes, key=votes.get, default=0)}

    def _positions(self, line):
        """Of the messages that a line may stand for."""
        shown = _squeezed(line.text)
        start, _, end = shown.partition("…")
        said = [
            (position, text)
            for position, clock, text in self._by_author[line.author]
            if line.clock in (None, clock)
        ]
        exact = [position for position, text in said if text == shown]
        return exact or [at for at, text in said if text.startswith(start) and text.endswith(end)]

    def _position(self, line, around):
        """People repeat themselves, so the hybrid's line is known by the one before it."""
        positions = self._positions(line)
        before = [other for other in around if other.note not in ("to place", "not placed yet")]
        after = {position + 1 for other in before[-1:] for position in self._positions(other)}
        return max(after.intersection(positions) or positions, default=len(self._spoken))

    def _label(self, line, latest=math.inf):
        positions = [position for position in self._positions(line) if position <= latest]
        return self._spoken[positions[-1]].label if positions else None

    def _mend(self, lines):
        """Move the first utterance that is not with the earlier ones of its label."""
        homes = {}
        for line in sorted(lines, key=lambda line: int(line.id) if line.id.isdigit() else 0):
            label = self._label(line)
            if label is None:
                continue
            home = homes.get(label)
            if line.id == "fixed":
                homes[label] = line.conversation
            elif home is None and line.conversation in homes.values():
                return action("create_conversation", int(line.id))
            elif homes.setdefault(label, line.conversation) != line.conversation:
                return action("assign_utterance", int(line.id), home)
        return action("finish")


def action(name, utterance=0, cluster=0):
    return {"action": name, "utterance_id": utterance, "cluster_id": cluster}


def _squeezed(text):
    return "".join(text.split())
