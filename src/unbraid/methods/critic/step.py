"""One turn of the critic: it reasons in free text, and a second call makes that an action."""

from typing import Any

from unbraid.llm.client import LLM
from unbraid.llm.question import Question, Unusable
from unbraid.llm.quoting import quote
from unbraid.methods.critic.assignment import Assignment, Conversation
from unbraid.methods.llm_method import CHUNK
from unbraid.methods.prompts import Prompts
from unbraid.methods.prompts.chat_lines import list_conversations, recent_lines

_FIELDS: dict[str, tuple[str, ...] | type[int]] = {
    "action": ("assign_utterance", "create_conversation", "finish"),
    "utterance_id": int,
    "cluster_id": int,
}


def next_assignment(
    llm: LLM, assignment: Assignment, prompts: Prompts, tokens: int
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

    reasoning = llm.reason(prompts["critic"], listing, max_tokens=for_reasoning)
    if reasoning is None:
        return None
    # Reasoning repeats chat, so it is quoted like chat.
    text = f"{listing}\n\nThe reviewer's decision:\n{quote(reasoning, for_reasoning)}"
    return llm.ask(Question(prompts["critic-action"], text, _FIELDS, read))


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
