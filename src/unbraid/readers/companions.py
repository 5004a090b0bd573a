"""The files that belong to an export but hold no chat, and so are passed over without a word."""

from unbraid.readers.files import File

_ANNOTATION = ".annotation.txt"
_KNOWN_NAMES = (
    *("stream_index.json", "group_info.json", "user_info.json", "org_users.json"),
    *("canvases.json", "canvas_in_the_conversation.json", "file_conversations.json"),
    *("huddle_transcripts.json", "integration_logs.json", "export_results.html"),
)


def is_companion(file: File) -> bool:
    name = file.path.name

    def beside(other: str) -> bool:
        return file.neighbour(file.path.with_name(other)) is not None

    if name.endswith(_ANNOTATION):
        return any(
            beside(name.removesuffix(_ANNOTATION) + end) for end in (".raw.txt", ".ascii.txt")
        )
    if not file.found or name in _KNOWN_NAMES:
        return file.found
    if not name.endswith(".json"):
        return False
    # Slack's lists stand at the top of an export. slackdump puts each channel's file there too.
    at_the_top = beside("org_users.json") or (beside("users.json") and beside("channels.json"))
    return at_the_top and b'"messages"' not in file.start(2000)
