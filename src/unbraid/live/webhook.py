"""Where alerts go, and what they say."""

import datetime as dt
import re
from dataclasses import asdict, dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from unbraid.chat import Visibility
from unbraid.errors import UnbraidError
from unbraid.live.address import check_url
from unbraid.live.secrets import guarded
from unbraid.retrying import Transient, retry_after
from unbraid.store.queue import Conversation
from unbraid.text.safe import one_line
from unbraid.triage.rows import duration

FORMATS = ("json", "slack", "discord")

_SECONDS_FOR_AN_ANSWER = 15
_LONGEST_QUOTE = 300
_MARKDOWN = re.compile(r"[\\*_~`|<>\[\]#:@]")


@dataclass(frozen=True, slots=True)
class Alert:
    """Of a private channel it has only the ids and the link."""

    event: str  # "urgent" or "overdue".
    private: bool
    channel: str | None
    thread: str
    asker: str | None
    question: str | None
    waiting_seconds: int
    url: str | None

    @classmethod
    def of(cls, event: str, conversation: Conversation) -> Self:
        row, messages = conversation.row, conversation.excerpt.messages
        assert row
        asked = next((message for message in messages if message.id == row.question), messages[0])
        info, waited = asked.channel_info, row.waiting_seconds
        if info and info.visibility is Visibility.PRIVATE:
            return cls(event, True, None, row.thread, None, None, waited, asked.url)
        question = one_line(asked.text[:_LONGEST_QUOTE]) + "…" * (len(asked.text) > _LONGEST_QUOTE)
        return cls(event, False, row.channel, row.thread, asked.author, question, waited, asked.url)

    @property
    def text(self) -> str:
        what = (
            "Urgent" if self.event == "urgent" else f"Waiting for {duration(self.waiting_seconds)}"
        )
        if self.private:
            return f"{what}, in a private channel."
        return (
            one_line(f"{what}, in {self.channel}"[:200] + f". {self.asker}"[:100])
            + f": {self.question}"
        )


class Webhook:
    """`after` is how long a conversation may wait. `format` is told from the URL unless given."""

    def __init__(
        self, url: str, *, after: dt.timedelta = dt.timedelta(hours=1), format: str | None = None
    ) -> None:
        url = url.strip()
        check_url(url, "The webhook")
        # Whoever has the URL can post, so it is a secret.
        self._url, parts = guarded(url), urlsplit(url)
        self.wait = after.total_seconds()
        is_slack = parts.hostname in ("hooks.slack.com", "hooks.slack-gov.com")
        if is_slack or parts.path.startswith("/services/T") or parts.path.endswith("/slack"):
            usual = "slack"
        else:
            usual = "discord" if re.match(r"/api(/v\d+)?/webhooks/\d+/", parts.path) else "json"
        self.format = format or usual
        if self.format not in FORMATS:
            raise UnbraidError(f"A webhook's format is one of {', '.join(FORMATS)}.")

    def post(self, alert: Alert) -> None:
        """One attempt. It raises `Unanswered` if the alert may have arrived."""
        import httpx2

        from unbraid.live.http import direct_or_proxied, fault_of

        try:
            answer = httpx2.post(
                self._url,
                json=self._body(alert),
                timeout=_SECONDS_FOR_AN_ANSWER,
                **direct_or_proxied(self._url),
            )
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise fault_of(error) from None
        if answer.status_code == 429 or answer.status_code >= 500:
            raise Transient(f"it answered {answer.status_code}", wait=retry_after(answer.headers))
        if not answer.is_success:
            raise UnbraidError(f"it answered {answer.status_code}. Check its URL and its format")

    def _body(self, alert: Alert) -> dict[str, Any]:
        # A log can give any link, so only a plain one is passed on as a link.
        link = alert.url or ""
        link = link if re.fullmatch(r"https?://[^\s<>|]{1,500}", link) else ""
        if self.format == "slack":
            text = f"{alert.text}\n{link}".strip()
            text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
            return {"text": text, "mrkdwn": False, "unfurl_links": False}
        if self.format == "discord":
            text = _MARKDOWN.sub(r"\\\g<0>", alert.text) + (link and f"\n<{link}>")
            return {"content": text, "allowed_mentions": {"parse": []}}
        return {"text": alert.text} | asdict(alert)
