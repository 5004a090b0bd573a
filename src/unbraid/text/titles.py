"""A conversation's title: the sentence that carries its question, without markup."""

import html
import re
from collections.abc import Iterable
from itertools import islice

_WIDTH = 100
_MESSAGES_TRIED = 4
_LONGEST_READ = 1200
# A sentence with this many letters in words of substance says what it is about.
_ENOUGH_SAID = 18

_CODE_BLOCK = re.compile(r"```(?:\w*\n)?(.*?)(?:```|\Z)", re.DOTALL)
# Each pattern runs only on a text that holds its first string.
_MARKUP = [
    (sign, re.compile(pattern, re.MULTILINE), replacement)
    for sign, pattern, replacement in (
        (">", r"^(?:@.{1,60} said:\n+)?>.*", ""),
        ("](", r"!?\[([^\[\]]*)\]\([^()\s]*\)", r"\1"),
        ("<", r"<(?:https?://|#)[^|<>]*\|([^<>]*)>", r"\1"),
        ("<", r"<(?:[@#!]|a?:|t:|https?://)[^<>]*>", ""),
        ("<", r"^<[^<>\n]{1,40}>$", ""),  # WhatsApp's stand-in for a picture, in any language.
        ("://", r"(?<![a-z])[a-z]{2,12}://\S*[^\s?.,!)]", ""),
        ("www.", r"\bwww\.\S*[^\s?.,!)]", ""),
        ("[", r"\[(?:image|file|video|attachment|sticker)(?::[^\[\]]*)?\]", ""),
        (":", r"(?<![\w:]):[a-z+][\w+-]*:(?![\w:])", ""),
        ("*", r"(?<![\w*])(\*{1,3})(?=\S)([^*\n]+?)(?<=\S)\1(?![\w*])", r"\2"),
        ("_", r"(?<!\w)(_{1,2})(?=[^\s_])([^_\n]* [^_\n]*)(?<=\S)\1(?!\w)", r"\2"),
        ("~~", "~~", ""),
        ("||", r"\|\|(?=\S)|(?<=\S)\|\|", ""),
        ("# ", r"^-?#{1,3} ", ""),
        ("`", "`", ""),
        ("(", r"\(\s*\)", ""),
    )
]
_SENTENCE_END = re.compile(r"\n|(?<=[.!?؟।])(?<!\b\w\.)(?<!\betc\.)(?<!\bvs\.) +|(?<=[。！？])")
_LEAD_IN = re.compile(
    r"(?:@[\w.-]+[\s,:]*|(?:hi|hey|hello|hiya|yo|good (?:morning|afternoon|evening)|hola"
    r"|bonjour|salut|hallo|hoi|ciao|olá|привет)"
    r"(?: (?:all|there|every(?:one|body)|guys|folks|people|team))?(?:[\s,.!:;)-]+|$)"
    r"|(?:hm+|um+|so|ok|okay|also|btw|well|(?:quick )?question)[,:.]+ |[\s,.:;*-]+)+",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\s.,!?'’:;()\"]{3,}")
# Words of which any request can be made, and which therefore say nothing about this one.
_VAGUE = frozenset(
    """
    about advance advice all also and another any anybody anyone anything appreciate appreciated are
    around ask been before being bit but can could curious did does doesn doing don else error ever
    everyone expected experience experienced experiencing fix folks for from get getting going good
    got greatly guys had happen happening has have having hello help here hope hoping how idea ideas
    into issue issues just know knows like little looking make may maybe missing much need new
    newbie noob normal not obvious odd one out please pls pointers possible problem problems
    question questions quick really right running same see seeing seen sense should similar solve
    some somebody someone something sorry strange stupid such suggestions thank thanks that the
    there these thing think this thoughts tia tips trouble trying was way weird what when where who
    why will with wondering would wrong you they them their
    """.split()  # noqa: SIM905
)


def title(texts: Iterable[str]) -> str:
    """One line from a person's first messages, past any "hi" or "I have an odd issue"."""
    best, best_worth, first = "", -1.0, None
    for text in islice(texts, _MESSAGES_TRIED):
        first = text if first is None else first
        for position, sentence in enumerate(_SENTENCE_END.split(_plain(text[:_LONGEST_READ]))):
            if lead_in := _LEAD_IN.match(sentence):
                sentence = sentence[lead_in.end() :]
            if sentence and (worth := _worth(sentence) - 0.02 * position) > best_worth:
                best, best_worth = sentence, worth
        if best_worth > 0.6 or (best.endswith("?") and best_worth > 0.2):
            break
    return _shortened(" ".join((best or (first or "")[:_LONGEST_READ].strip("`")).split()))


def _plain(text: str) -> str:
    if "```" in text:
        around = _CODE_BLOCK.sub("\n", text)
        # Where a paste is all there is, its last line usually names the error.
        text = (
            around if around.strip() else _CODE_BLOCK.sub(r"\1", text).strip().rpartition("\n")[2]
        )
    if "&" in text:
        text = html.unescape(text) if ";" in text else text
    for sign, pattern, replacement in _MARKUP:
        if sign in text:
            text = pattern.sub(replacement, text)
    return text


def _worth(sentence: str) -> float:
    words = _WORD.findall(sentence[:_WIDTH].lower())
    letters = sum(len(word) for word in words if word not in _VAGUE)
    # A character of Chinese, Japanese or Korean says about as much as three letters.
    said = min(letters * (3 if max(sentence[:12]) > "\u3040" else 1) / _ENOUGH_SAID, 1)
    asks = sentence.rstrip()[-1:] in "?？؟"
    return said * (1 + 0.6 * asks * said) * (1 if len(sentence) <= _WIDTH else 0.85)


def _shortened(line: str) -> str:
    if len(line) <= _WIDTH:
        return line.replace(" ?", "?").rstrip(":") if line.isascii() else line
    end = line.rfind(" ", _WIDTH // 2, _WIDTH)
    return line[: end if end > 0 else _WIDTH - 1].rstrip(" ,.;:-(") + "…"
