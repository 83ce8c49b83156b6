"""The tools that Anthropic defines and the caller runs.

A request names one only by its type, since Claude has learnt its schema. Other models must be told.
"""

from .._json import Json


def _typed(kind: str, description: str) -> Json:
    return {"type": kind, "description": description}


def _command(*names: str) -> Json:
    return {"type": "string", "enum": list(names)}


def _tool(description: str, properties: Json, *required: str) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"description": description, "parameters": schema}


_FILE_COMMANDS = ("view", "create", "str_replace", "insert")
_FILE_PARAMETERS = {
    "path": _typed("string", "The file or directory."),
    "view_range": _typed("array", "For view: the first and the last line, counted from 1.")
    | {"items": {"type": "integer"}},
    "file_text": _typed("string", "For create: the whole text of the file."),
    "old_str": _typed("string", "For str_replace: text that occurs exactly once in the file."),
    "new_str": _typed("string", "For str_replace: the text that takes its place."),
    "insert_line": _typed("integer", "For insert: the line to insert after, or 0 for the start."),
    "insert_text": _typed("string", "For insert: the text to insert."),
}

_BASH = _tool(
    "Runs a command in a bash session, which keeps its state between calls.",
    {
        "command": _typed("string", "The command to run."),
        "restart": _typed("boolean", "True to restart the session instead."),
    },
)

CLIENT_TOOLS = {
    "bash_20241022": _BASH,
    "bash_20250124": _BASH,
    "text_editor_20250728": _tool(
        "Views, creates and edits text files, and lists directories.",
        {"command": _command(*_FILE_COMMANDS), **_FILE_PARAMETERS},
        "command",
        "path",
    ),
    "memory_20250818": _tool(
        "Keeps notes between conversations, as files under /memories. View that directory first.",
        {
            "command": _command(*_FILE_COMMANDS, "delete", "rename"),
            **_FILE_PARAMETERS,
            "old_path": _typed("string", "For rename: the present path."),
            "new_path": _typed("string", "For rename: the new path."),
        },
        "command",
    ),
}
"""For each type, a chat function that lacks only its name."""
