"""Help with the reply to a stored conversation."""

from unbraid.chat import Thread
from unbraid.drafting import Draft, draft_reply
from unbraid.inbox.inbox import Inbox

# A draft is made from the question and the latest messages, so a long middle is left unread.
_LATEST = 200


def suggest(inbox: Inbox, channel: str, id: str) -> Draft:
    """The earlier answers that fit the conversation with this message. No LLM is asked."""
    return draft_reply(_ends(inbox, channel, id), inbox, answers_from=inbox.answers_from)


def write(inbox: Inbox, channel: str, id: str, *, again: bool = False) -> Draft:
    """The same, and a reply by the inbox's LLM if it has one. `again` asks it for another."""
    thread = inbox.thread(channel, id)
    return draft_reply(thread, inbox, inbox.llm, answers_from=inbox.answers_from, again=again)


def _ends(inbox: Inbox, channel: str, id: str) -> Thread:
    start = inbox.conversation(channel, id, brief=True).excerpt
    latest = inbox.page(channel, limit=_LATEST, thread=start.id).messages
    ids = {message.id for message in latest}
    return Thread(start.id, channel, [m for m in start.messages if m.id not in ids] + latest)
