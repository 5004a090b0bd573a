"""One turn of the critic: it reasons in free text, and a second call makes that an action."""

from typing import Any

from unbraid.llm.client import LLM
from unbraid.llm.question import Question, Unusable
from unbraid.llm.quoting import quote
from unbraid.methods.asking import CHUNK
from unbraid.methods.critic.assignment import Assignment, Conversation
from unbraid.methods.transcript import LINE_FORMAT, list_conversations, recent_lines

_ACTIONS = """\
- assign_utterance(utterance_id, cluster_id) moves that utterance into that conversation.
- create_conversation(utterance_id) moves that utterance into a new conversation of its own.
- finish() ends the editing. Use it once the result satisfies you."""
_LAYOUT = (
    "An utterance's id stands in square brackets. One marked [fixed] cannot be moved. "
    f"{LINE_FORMAT}"
)
_ONE_DECISION = (
    "Think step by step about what the next action should be. End by stating your decision "
    "clearly, so that an assistant can carry it out. Decide on one action, not on several."
)
_EXAMINE = {
    "chat": (
        "Another agent has tried to separate the conversations in a chat log. Decide which action "
        f"to take to mend whatever it got wrong. You have these actions:\n{_ACTIONS}\n"
        f"Every system message counts as a separate conversation.\n{_LAYOUT}\n{_ONE_DECISION}"
    ),
    "script": (
        'Another agent has tried to separate the movie scripts ("conversations") in a jumbled '
        "script. Decide which action to take to mend whatever it got wrong. You have these "
        f"actions:\n{_ACTIONS}\nA conversation stands for one distinct script, so two utterances "
        "from the same script must share a conversation. An utterance belongs in a conversation "
        f"if it could well come from the same script as the others there.\n{_LAYOUT}\n"
        f"{_ONE_DECISION}"
    ),
}
_ACT = (
    "You are given numbered conversations that were taken from a chat log, and then a reviewer's "
    f"decision on which of these actions to take:\n{_ACTIONS}\n{_LAYOUT}\n"
    'Answer with a JSON object and nothing else. Its "action" is the name of the action, '
    '"utterance_id" is the utterance to move, and "cluster_id" is the conversation to move it '
    "to. For create_conversation, cluster_id is 0. For finish, both ids are 0. Write down what "
    "the reviewer decided, not what you would have decided."
)
_FIELDS: dict[str, tuple[str, ...] | type[int]] = {
    "action": ("assign_utterance", "create_conversation", "finish"),
    "utterance_id": int,
    "cluster_id": int,
}


def next_assignment(
    llm: LLM, assignment: Assignment, wording: str, tokens: int
) -> Assignment | None:
    """The assignment after one action: the same one to finish, None for no usable answer."""
    # The second prompt holds the chat and the reasoning, so they share the tokens.
    for_reasoning = tokens // 3
    listing, movable, listed = _show(assignment, tokens - for_reasoning)

    def read(answer: dict[str, Any]) -> Assignment:
        action, utterance, cluster = (answer[name] for name in _FIELDS)
        if action == "finish":
            return assignment
        if not 1 <= utterance <= len(movable):
            raise Unusable(
                f"the utterance id {utterance} does not exist (the ids are 1 to {len(movable)})"
            )
        if action == "create_conversation":
            return assignment.move(movable[utterance - 1], None)
        if not 1 <= cluster <= len(listed):
            raise Unusable(
                f"the cluster id {cluster} does not exist (the ids are 1 to {len(listed)})"
            )
        return assignment.move(movable[utterance - 1], listed[cluster - 1])

    reasoning = llm.reason(_EXAMINE[wording], listing, max_tokens=for_reasoning)
    if reasoning is None:
        return None
    # Reasoning repeats chat, so it is quoted like chat.
    text = f"{listing}\n\nThe reviewer's decision:\n{quote(reasoning, for_reasoning)}"
    return llm.ask(Question(_ACT, text, _FIELDS, read))


def _show(assignment: Assignment, tokens: int) -> tuple[str, list[int], list[Conversation]]:
    """The listing, with the index behind each utterance id and the conversation behind each id."""
    stretch = assignment.stretch
    messages = stretch.messages[max(stretch.start - CHUNK, 0) : stretch.stop]
    lines = recent_lines(messages, tokens, keep=stretch.stop - stretch.start)
    movable: list[int] = []
    listed: dict[Conversation, list[str]] = {}
    for index, line in enumerate(lines, stretch.stop - len(lines)):
        if assignment.is_fixed(index):
            label = "fixed"
        else:
            movable.append(index)
            label = str(len(movable))
        listed.setdefault(assignment.conversations[index], []).append(f"[{label}] {line}")
    return list_conversations(listed.values()), movable, list(listed)
