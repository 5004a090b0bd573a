"""How a message changes a conversation's `Standing`, once the model has read it.

The model says whether somebody is owed a reply. These rules say who, and since when.
"""

from typing import TYPE_CHECKING

from unbraid.chat import Message
from unbraid.triage.readings import Act, Reading, Urgency
from unbraid.triage.requests import Event, Request
from unbraid.triage.settings import Settings, Speaker

if TYPE_CHECKING:
    from unbraid.triage.standing import Standing

# Probabilities, chosen on the train and dev moments. They lean towards listing a request, since
# one that is hidden is lost, while a doubtful one only sits at the foot of the queue.
_OWED_TO_OPENER, _OWED, _OWED_AFTER_FIRST_REPLY = 0.25, 0.35, 0.47
_CLEAR_QUESTION, _CLEAR_NEW_QUESTION = 0.9, 0.6
_POSSIBLE_QUESTION = 0.15
_NEW_QUESTION, _AFTER_IT_IS_OVER = 0.22, 0.08
_QUESTION_ALONE = 0.8
_WAS_ASKED = 0.3
_MAY_HELP = 0.12

_LONG_AGO = 86_400
_REQUESTS_KEPT = 4
_LONGEST_ADDRESS = 80
_TICKS = frozenset("✅✔☑")
# These count only from the asker, so a source has to say who added them.
THANKS = frozenset("👍🙏❤🎉🙌💯")
_MARKED_ANSWER = 0.9
_FOLLOWS_UP = (Act.ADDS_DETAIL, Act.PERSISTS)
_WANTS = (Act.ASKS, *_FOLLOWS_UP)


def take_in(
    standing: "Standing",
    message: Message,
    speaker: Speaker,
    clock: float,
    reading: Reading,
    settings: Settings,
) -> None:
    """Update the standing with a person's message."""
    requests, who, act = standing.requests, speaker[0], reading.act
    if reopens := standing.closed and not message.closed:
        # Whoever writes after a done mark starts a new wait.
        for request in requests:
            request.settle(Event.DRIFTED)
    standing.closed = message.closed

    in_team = bool(settings.team) and settings.in_team(speaker[1])
    emergency = reading.urgency == Urgency.EMERGENCY
    current = requests[-1] if requests else None
    owed = (reading.owed > _owed_above(current, who) or emergency) and not in_team
    own = current
    if current and current.asker != who:
        own = (
            next((r for r in reversed(requests) if r.asker == who), None) if requests[1:] else None
        )

    to_asker = bool(current and not own and _addressed([current], message, speaker[2]))
    if not own and not in_team and _is_stray(requests, message, speaker[2], reading):
        if not standing.asked:
            requests.clear()
        is_new = owed = standing.asked = True
    elif current is None or not standing.asked:
        likelier = current is None or reading.asks > current.clear
        is_new = not in_team and (likelier or (owed and not own and act in _WANTS))
    elif reopens and not own and not in_team and act == Act.RESPONDS:
        is_new = owed = True  # "Same problem here" shows that it was not done for everyone.
    elif not own and not in_team and _brings_a_question(reading, current, clock, to_asker):
        is_new = owed = True
    elif not owed:
        is_new = False
    elif own:
        is_new = (act == Act.ASKS or emergency) and own.owed_since is None and bool(own.answer)
    else:
        is_new = act == Act.ASKS or emergency or (act in _WANTS and current.owed_since is None)
    if is_new:
        own = Request(who, speaker[1], message.id, round(reading.asks, 2), clock)
        if standing.asked and reading.asks > _CLEAR_NEW_QUESTION:
            own.clear = 1.0
        _put_last(standing, own)
        if not standing.asked:
            owed = owed and (act in _WANTS or emergency or reading.asks > _POSSIBLE_QUESTION)

    if own and (is_new or own is current or act in (*_FOLLOWS_UP, Act.CLOSES, Act.ASKS)):
        _hear_asker(standing, own, message.id, clock, reading, owed)
        if owed and (settings.keywords or reading.urgency or not settings.default_keywords):
            _weigh(own, speaker[2], reading, settings)
    elif current:
        _hear_other(standing, message, speaker[2], clock, reading, owed, in_team)


def _owed_above(current: Request | None, who: str) -> float:
    """The probability from which a reply counts as owed after this person's message."""
    if current is None:
        return _OWED_TO_OPENER
    is_first_reply = current.asker != who and current.owed_since is not None and not current.replied
    return _OWED_AFTER_FIRST_REPLY if is_first_reply else _OWED


def _is_stray(requests: list[Request], message: Message, text: str, reading: Reading) -> bool:
    """Whether a newcomer puts a question to nobody in particular, where nobody needs help."""
    if reading.asks_alone <= _QUESTION_ALONE or (requests and requests[-1].owed_since is not None):
        return False
    return not (message.reply_to or _addressed(requests, message, text))


def _brings_a_question(reading: Reading, current: Request, clock: float, to_asker: bool) -> bool:
    """Whether someone who has not asked in this conversation now asks a question of their own.

    The model tends to read it as a helper asking for details, which it usually is. But hiding a new
    question costs more than listing a helper's, so the threshold is low, and lower still if the old
    question was settled long ago.
    """
    if to_asker and current.owed_since is not None:
        return False  # A question to the waiting asker is a request for details.
    is_over = current.owed_since is None and clock - current.asked_at > _LONG_AGO
    return reading.asks > (_AFTER_IT_IS_OVER if is_over else _NEW_QUESTION)


def take_marks(standing: "Standing", message: Message, speaker: Speaker | None) -> None:
    """Update the standing with a message's reactions, and marks from the source or the inbox."""
    if not standing.requests:
        return
    who = speaker[0] if speaker else None
    own = next((request for request in reversed(standing.requests) if request.asker == who), None)
    request = standing.requests[-1]
    if message.accepted:
        request.choose(message.id, 1.0)
        standing.asked = True
    for emoji, _, people in message.reactions:
        if own and emoji in _TICKS:
            own.settle(Event.MARKED)
        elif who != request.asker and request.event != Event.ASKED_BACK:
            thanked = emoji in THANKS and request.asker in people
            # A thumbs-up for "same here" is only sympathy.
            if (thanked and request.answer == message.id) or emoji in _TICKS:
                request.choose(message.id, _MARKED_ANSWER)
                request.settle(Event.MARKED)
    if message.solved:
        for request in standing.requests:
            request.settle(Event.MARKED)


def _put_last(standing: "Standing", request: Request) -> None:
    """Make this the current request. Others stay open only if clearly asked and not replied to."""
    others = [other for other in standing.requests if other is not request and standing.asked]
    for other in others:
        if not _is_ignored(other):
            other.settle(Event.DRIFTED)
    if len(others) == _REQUESTS_KEPT:
        # Never drop the first request, which is what the conversation is about.
        others.remove(min(others[1:], key=lambda r: (r.confidence == 1, r.owed_since is not None)))
    standing.requests[:] = [*others, request]


def _is_ignored(request: Request) -> bool:
    clear = request.clear > _CLEAR_QUESTION or request.urgency == Urgency.EMERGENCY
    return clear and not request.replied and request.owed_since is not None


def _hear_asker(
    standing: "Standing", request: Request, id: str, clock: float, reading: Reading, owed: bool
) -> None:
    if request.event == Event.REPLIED:
        request.judge_answer(reading.act)
    if id != request.question and not owed:
        request.offer(id, reading)  # They may say how they solved it.
    if owed:
        standing.asked = True
        request.owe(clock, max(reading.owed, _OWED))
        if request is not standing.requests[-1]:
            _put_last(standing, request)
    elif reading.act == Act.CLOSES:
        request.settle(Event.CLOSED)
    elif not _is_ignored(request):
        request.settle(Event.DRIFTED)


def _weigh(request: Request, text: str, reading: Reading, settings: Settings) -> None:
    found = settings.keywords_in(text) if settings.keywords else {}
    request.count_keywords({keyword: weight for keyword, weight in found.items() if weight})
    if not settings.default_keywords:
        request.chance = 1.0
    elif all(found.values()):
        request.urgency = max(request.urgency, reading.urgency)


def _hear_other(
    standing: "Standing",
    message: Message,
    text: str,
    clock: float,
    reading: Reading,
    owed: bool,
    in_team: bool,
) -> None:
    current = request = standing.requests[-1]
    if len(standing.requests) > 1 and reading.helps > _MAY_HELP:
        request = _addressed(standing.requests, message, text) or current
    if not standing.asked and request.clear > _POSSIBLE_QUESTION:
        # A reply can show that what came before was a question.
        standing.asked = owed or reading.asked > _WAS_ASKED
        if owed:
            request.owe(request.asked_at, reading.owed)
    request.offer(message.id, reading)

    asks_back = reading.act == Act.ASKS_BACK or (in_team and reading.act == Act.ASKS)
    if owed and request is current:
        return
    if reading.helps > _MAY_HELP or asks_back:
        request.settle(Event.ASKED_BACK if asks_back else Event.REPLIED)
        request.replied = True
        if standing.first_reply_seconds is None and standing.asked:
            standing.first_reply_seconds = max(clock - request.asked_at, 0.0)
    elif not _is_ignored(request):
        request.settle(Event.DRIFTED)


def _addressed(requests: list[Request], message: Message, text: str) -> Request | None:
    """The request whose asker a message names, or whose question it replies to."""
    opening = text[:_LONGEST_ADDRESS].casefold()
    for request in reversed(requests):
        is_named = len(request.name) > 1 and request.name.casefold() in opening
        if is_named or request.question == message.reply_to:
            return request
    return None
