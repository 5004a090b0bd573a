"""Made-up labelled chat and small shortcuts for the tests of the LLM methods."""

import datetime as dt
import json
import random

from unbraid import stream
from unbraid.chat import Message
from unbraid.engine.live import Splitter
from unbraid.methods.choose import load_method

_SUBJECTS = ("wifi", "docker", "backup", "printer", "grub", "sound", "swap", "fonts")


JOINS = {"conversation_id": 1}


def in_turn(*responses, then=JOINS):
    responses = iter(responses)
    return lambda call: next(responses, then)


def braided(count, seed=0, channel=""):
    """Three conversations at a time. Each message's label is the id of its conversation's first."""
    chance = random.Random(seed)
    start = dt.datetime(2026, 3, 5, 9)
    labels, messages = [None] * 3, []
    for number in range(count):
        slot = chance.randrange(3)
        if labels[slot] is None or chance.random() < 0.15:
            labels[slot] = number
        subject = _SUBJECTS[labels[slot] % len(_SUBJECTS)] if chance.random() < 0.6 else "that"
        messages.append(
            Message(
                f"what about {subject} then, take {channel}{number}",
                author=f"user{(labels[slot] + chance.randrange(2)) % 11}",
                time=start + dt.timedelta(seconds=20 * number),
                id=str(number),
                channel=channel,
                label=str(labels[slot]),
            )
        )
    return messages


def said(*texts, **replies):
    """Messages with the ids a, b, c... `d="a"` makes d a reply to a in the source."""
    ids = "abcdefghijklmnop"
    return [
        Message(text, "ana", id=id, reply_to=replies.get(id))
        for id, text in zip(ids, texts, strict=False)
    ]


def split_with(server, messages, name="direct-assignment", cache=False, **settings):
    method = load_method(name, no_cache=not cache, **server.settings, **settings)
    return list(stream(messages, method))


def split_live(messages, method):
    """The last version of each message that a Splitter returns."""
    splitter = Splitter(method)
    versions = [version for message in messages for version in splitter.add(message)]
    return list({version.id: version for version in versions + splitter.finish()}.values())


def threads(messages):
    return [message.thread for message in messages]


def labels(messages):
    return [message.label for message in messages]


def write_log(path, messages):
    rows = ({**message.to_dict(), "thread": message.label} for message in messages)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
