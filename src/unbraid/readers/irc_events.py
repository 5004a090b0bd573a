"""How IRC clients word what is not plain speech: actions, notices and events."""

import re

_EVENT_MARK = re.compile(r"(?:\*\*\*|-!-|-->|<--|<->|=!=|-{1,3}|[→←⇐—])\s+")
ACTION_MARK = re.compile(r"(?:\*|===|Action:)\s+[~&@%+]?")
_NOTICE = re.compile(
    r"-([^\s:(/!-][^\s:(/]*?)(?:[:/(]\S*)?-(?:\s|$)"
    r"|\(([^\s/]+)/[#&]\S+\) |--\t(?:Pv)?Notice\(([^\s)]+)\)[^:]*: "
)
# Where an action and an event have the same mark, only the wording tells them apart.
EVENT_WORDING = re.compile(
    r"\S+ +(?:[\[(][^\])]*[\])] +)?(?:has (?:joined|left|quit)(?:$| +[#&(\[]| IRC)"
    r"|is now known as \S+$|(?:entered|left) the room(?:\.$| \()|was kicked (?:off|from|by) "
    r"|has kicked \S+ from |(?:has )?change[ds] (?:the )?topic"
    r"|sets (?:mode|ban|quiet|channel|exempt)"
    r"|(?:gives|removes) (?:channel \S+ status|voice|ban|quiet|exempt) (?:to|from|on) )"
    r"|mode/|\.\.\[topic/|Topic (?:for [#&]|\(|is |set by)|net(?:joined|split)"
    r"|Now talking (?:on|in) "
    r"|You (?:are now known as|have (?:left|been kicked))|Disconnected \(|Channel [#&]"
    r"|(?:Joins|Parts|Quits): "
    # mIRC
    r"|\S+ (?:\([^\s@]*@\S*\) )?Quit(?: \(|$)|Set by \S+ on |Retrieving [#&]\S+ |Disconnected$"
    r"|(?:Attempting to rejoin|Rejoined) channel |Your nick is now |You were kicked from "
    # The Lounge, before version 3
    r"|\S+ \([^\s@]*@\S*\) (?:join|part|quit|chghost)\b"
    r"|\S+ (?:nick \S+$|mode [-+]\w|kick \S|topic \S)"
)
EGGDROP_EVENT = r"\S+ \([^\s@]*@\S*\) (?:joined [#&]|left (?:irc: |[#&]))|Nick change: |Action: "
_ACTOR = re.compile(
    r"(?:(?:Joins|Parts|Quits): )?([^\s/]+) +"
    r"(?:[\[(<]|has |is now|was |sets |left |entered |change|gives |removes )"
)


def unspoken(body: str) -> tuple[str, str, bool]:
    """The author and the text of a line after its time stamp, and whether it is an event."""
    author, system = "", True
    if mark := ACTION_MARK.match(body):
        text = body[mark.end() :]
        if not EVENT_WORDING.match(text):
            (author, _, text), system = text.partition(" "), False
    elif notice := _NOTICE.match(body):
        author, text, system = notice[notice.lastindex or 1], body[notice.end() :], False
    else:
        mark = _EVENT_MARK.match(body)
        text = body[mark.end() :] if mark else body
    if system and (actor := _ACTOR.match(text)) and actor[1] not in ("Topic", "Mode", "Irssi:"):
        author = actor[1]
    return author, text.strip(), system
