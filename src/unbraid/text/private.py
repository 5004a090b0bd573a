"""Find the mail addresses, phone numbers and keys in a text."""

import re
from collections.abc import Iterator

Found = tuple[int, int, str]

# Each pattern starts only where a run of its characters does, so that time stays linear.
_MAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}(?![A-Za-z])")

_GAP = "[ \u00a0\u202f.\u2010-\u2013-]"
_DIGITS = re.compile(
    rf"(?<![A-Za-z\d_./=#$€£+-])(?:\(?\+|\()?\d+(?:(?:{_GAP}|/|{_GAP}?\(|\){_GAP}?)\d+){{0,7}}"
)
_NOT_A_PHONE = re.compile(
    r"(?:(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)?\d\d)(?: .*)?"  # A date.
    r"|\d{1,3}(?:\.\d{1,3}){3}(?:[ /].*)?"  # An IP address.
    r"|\d+\.\d+|\d\.\d.*|[1-9]\d?(?:[ .]\d{3})+|.*000\D000"  # A measure, a version or a sum.
    r"|\d\d?[.]\d\d\D\d\d?[.]\d\d|0000.*"  # Opening hours, and a dump of bytes.
)
_NATIONAL = re.compile(
    r"(?:1\D)?[2-9]\d\d\D?\d{3}\D?\d{4}|\(.*|0.*|\d{3}(?:[ -]\d{3}){2}|\d{2,5}(?:[ -]\d{4,5}){1,2}"
)
_BEFORE_A_PHONE = re.compile(
    r"(?i)(?:\b(?:call|ring|text|sms|whatsapp|signal|cell|mobile?|m[oó]vil|handy|fax|t[eé]l\w*)\b"
    r"|phone|number|nummer|n[uú]m[eé]ro|电话|電話|手机)[^\d\n]{0,20}$"
)

# Each of these patterns holds the key in its last group.
_KEY_BY_ITS_FORM = re.compile(
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|\Z))"
    r"|(?<![A-Za-z0-9_-])("
    r"(?:[spr]k[-_]|gh[opusr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|syt_|whsec_)"
    r"(?=[\w-]*[\dA-Z])[\w-]{16,}"
    r"|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|\d{8,10}:[\w-]{35}"
    r"|(?:eyJ[\w-]{8,}|[MNO][\w-]{22,27})\.[\w-]{6,}\.[\w-]{8,})"
    r"|://[^\s/:@]{0,100}:([^\s/]{1,200})@"
    r"|/(?:services/T\w+|api/webhooks)/(\w+/[\w-]+)"
    r"|\b(?:Bearer|Basic) (?=\S{0,200}[\d=])([\w.~+/=-]{12,})",
    re.ASCII,
)
_KEY_WORD = re.compile(
    r"(?i)pass(?:word|wd|wort|phrase|code)|secret|token|(?<![a-z])(?:pwd?|pin|(?:api)?key)"
    r"|contraseña|mot de passe|senha|wachtwoord"
)
_VALUE = re.compile(
    r"""["']?(=|[ ]?[:=] ?| (?:for [^\n:=]{1,40}? )?(?:is|ist|es|est|é)(?: now)?:? )"""
    r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|([^\s&"'`]{1,500}))"""
)
_RANDOM = re.compile(r"(?<![\w-])[\w-]{24,}", re.ASCII)
_BASE64 = re.compile(r"(?<![\w+/.~-])[A-Za-z\d+][A-Za-z\d+/]{31,}={0,2}", re.ASCII)
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HEX = re.compile(r"[\da-fA-F-]{32,}")
# Most messages have none of these, and they are far quicker to look for than the patterns.
_HINT_OF_A_KEY_WORD = re.compile("pass|secret|token|pw|pin|key|contras|senha|wachtw")
_SEVEN_DIGITS = re.compile(r"\d(?:\D{0,2}\d){6}")
_MARKS_OF_SHORT_KEYS = ("-----", "://", "Bearer ", "Basic ")
_SHORTEST_KEY, _SHORTEST_RANDOM_RUN = 16, 24


def private_spans(text: str) -> Iterator[Found]:
    """The start, end and replacement of each find. They come in no order, and can overlap."""
    key_words = list(_KEY_WORD.finditer(text)) if _HINT_OF_A_KEY_WORD.search(text.lower()) else []
    for word in key_words:
        if (value := _VALUE.match(text, word.end())) and _is_secret(word[0], value):
            start, end = value.span(value.lastindex or 0)
            yield start, end - text.endswith((".", ",", ";"), start, end), "[key]"
    longest = max(map(len, text.split() or [""]))
    if longest >= _SHORTEST_KEY or any(map(text.__contains__, _MARKS_OF_SHORT_KEYS)):
        for key in _KEY_BY_ITS_FORM.finditer(text):
            yield *key.span(key.lastindex or 0), "[key]"
    if longest >= _SHORTEST_RANDOM_RUN:
        for run in (*_RANDOM.finditer(text), *_BASE64.finditer(text)):
            # On its own, a run of hexadecimal digits is more often a commit or a checksum.
            if key_words if _HEX.fullmatch(run[0]) else _looks_random(run[0]):
                yield *run.span(), "[key]"
    for mail in _MAIL.finditer(text) if "@" in text else ():
        yield mail.start() + mail[0].startswith("'"), mail.end(), "[email]"
    for digits in _DIGITS.finditer(text) if _SEVEN_DIGITS.search(text) else ():
        if len(digits[0]) > 6 and _is_phone(digits):
            yield digits.start() + _is_unclosed(digits[0]), digits.end(), "[phone]"


def _is_unclosed(number: str) -> bool:
    """Whether its bracket belongs to the sentence, not to an area code."""
    return number.startswith("(") and ")" not in number


def _is_secret(word: str, value: re.Match[str]) -> bool:
    """Yes for "password: swordfish" and "the key is x7Gq2k", no for "my password is wrong"."""
    said = value[value.lastindex or 0].rstrip(".,;:!?)")
    is_password = word.lower() not in ("key", "pin", "token", "secret", "pwd")
    is_plain = said.replace("’", "").replace("-", "").isalpha() and said[1:] == said[1:].lower()
    if value[1] == "=" or value.lastindex != 5:
        return is_password or len(said) > 7 or said.isdigit()
    if is_plain:
        is_last = value.string[value.end() : value.end() + 1] in ("", "\n")
        return is_password and len(said) > 3 and value[1].strip() in (":", "=") and is_last
    return len(said) > 3 and (is_password or any(map(str.isdigit, said)))


def _looks_random(run: str) -> bool:
    """Names and paths are made of words, where a key changes between cases every other letter."""
    pieces = _PIECES.findall(run)
    is_mixed = run != run.lower() and run != run.upper() and any(map(str.isdigit, run))
    return is_mixed and sum(map(len, pieces)) < 2.7 * len(pieces) and len(pieces) > 8


def _is_phone(found: re.Match[str]) -> bool:
    number, text = found[0][_is_unclosed(found[0]) :], found.string
    count = sum(map(str.isdigit, number))
    if "+" in number:
        return count >= 8
    after = text[found.end() : found.end() + 1]
    if count < 7 or _NOT_A_PHONE.fullmatch(number) or (after.isascii() and after.isalpha()):
        return False
    if _BEFORE_A_PHONE.search(text, max(found.start() - 40, 0), found.start()):
        return count <= 15
    return 9 <= count <= 14 and bool(_NATIONAL.fullmatch(number))
