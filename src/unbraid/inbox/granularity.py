"""Let a channel's corrections say how finely the bundled model should split its new messages."""

from unbraid.chat import Message
from unbraid.chat.timeline import position_of
from unbraid.methods.base import Method
from unbraid.store.messages import BACKWARDS, IN_ORDER, ChannelTable

_CORRECTIONS_NEEDED, _CORRECTIONS_READ = 3, 20
_MESSAGES_BEFORE, _MESSAGES_AFTER = 300, 100


class FittedMethods:
    """The method for each channel. It is fitted again when the corrections have changed."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._is_bundled = (method.identity or "").startswith("bundled")
        self._with_granularity = {0.0: method}
        self._fitted: dict[int, tuple[list[int], Method]] = {}

    def of(self, table: ChannelTable) -> Method:
        if not self._is_bundled:
            return self._method
        rows = table.connection.execute(
            "SELECT message FROM actions WHERE channel = ? AND NOT undone "
            "AND kind IN ('move', 'merge', 'split') ORDER BY number DESC LIMIT ?",
            (table.number, _CORRECTIONS_READ),
        )
        corrected = [number for (number,) in rows]
        if len(corrected) < _CORRECTIONS_NEEDED:
            return self._method
        if self._fitted.get(table.number, [None])[0] != corrected:
            self._fitted[table.number] = corrected, self._fit(table, corrected)
        return self._fitted[table.number][1]

    def _fit(self, table: ChannelTable, corrected: list[int]) -> Method:
        from unbraid.methods.model import Model, fit_granularity

        assert isinstance(self._method, Model)
        granularity = fit_granularity(self._method, _stretches(table, corrected))
        if granularity not in self._with_granularity:
            self._with_granularity[granularity] = self._method.with_granularity(granularity)
        return self._with_granularity[granularity]


def _stretches(table: ChannelTable, corrected: list[int]) -> list[list[Message]]:
    """The messages around each correction, with those that touch joined."""
    stretches: list[dict[str, Message]] = []
    for stored in sorted(table.having("number", corrected), key=position_of):
        position = position_of(stored)
        before = f"AND (instant, rank) < (?, ?) {BACKWARDS} LIMIT {_MESSAGES_BEFORE}"
        after = f"AND (instant, rank) >= (?, ?) {IN_ORDER} LIMIT {_MESSAGES_AFTER}"
        around = table.messages(before, *position)[::-1] + table.messages(after, *position)
        if not stretches or around[0].id not in stretches[-1]:
            stretches.append({})
        stretches[-1] |= {message.id: message for message in around}
    for stretch in stretches:
        for message in stretch.values():
            # A conversation that began before the stretch would seem to start inside it.
            message.label = message.label if message.label in stretch else None
    return [list(stretch.values()) for stretch in stretches]
