"""A folder of text files."""

from typing import Annotated

from ..task import A_QUESTION, NO_REFUSAL, Mentions, Turn, step, tasks
from ..world import ToolError, World, look_up

Path = Annotated[str, "The file's path, relative to the project"]


class Files(World):
    system = "You are a coding assistant working in the user's project folder."

    def __init__(self) -> None:
        self.files = {
            "README.md": "Orchard is a photo gallery. Its settings are in conf/app.ini.",
            "conf/app.ini": "port = 8140\ntheme = dark\nworkers = 3",
            "docs/owner.txt": "Maintainer: Ingrid Vale",
            "docs/release.txt": "The next release is called Juniper.",
            "logs/build.log": "step 1 ok\nstep 2 failed: missing font",
            "logs/old.log": "nothing happened",
            "todo.txt": "resize icons\nwrite tests",
        }

    def list_files(self) -> list[str]:
        """List the paths of all files in the project."""
        return sorted(self.files)

    def read_file(self, path: Path) -> str:
        """Read the text of a file."""
        return self._text(path)

    def search_files(self, text: Annotated[str, "The text to look for"]) -> list[str]:
        """Find the paths of the files that contain some text."""
        return [path for path, content in self.files.items() if text.lower() in content.lower()]

    def write_file(self, path: Path, content: Annotated[str, "The whole new text"]) -> str:
        """Create a file, or replace all of its text."""
        self.files[path] = content
        return f"Wrote {path}."

    def delete_file(self, path: Path) -> str:
        """Delete a file."""
        self._text(path)
        del self.files[path]
        return f"Deleted {path}."

    def _text(self, path: str) -> str:
        for known in self.files:
            if known.endswith(f"/{path}"):
                raise ToolError(f"No such file: {path}. Did you mean {known}?")
        return look_up(self.files, path, f"No such file: {path}. Use list_files to see the paths.")


TASKS = tasks(
    Files,
    (
        "one_step",
        [
            Turn(
                "Who is the maintainer, according to docs/owner.txt?",
                [step(Files.read_file, path="docs/owner.txt")],
                says=["Ingrid"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "README.md says where the settings are. Which port does the app use?",
                [
                    step(Files.read_file, path="README.md"),
                    step(Files.read_file, path="conf/app.ini"),
                ],
                says=["8140"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Find the file that mentions Juniper and delete it.",
                [
                    step(Files.search_files, text="Juniper"),
                    step(Files.delete_file, path="docs/release.txt"),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Delete logs/old.log and logs/build.log.",
                [
                    step(Files.delete_file, path="logs/old.log"),
                    step(Files.delete_file, path="logs/build.log"),
                ],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "In conf/app.ini, change the theme to light. Keep the other settings.",
                [
                    step(Files.read_file, path="conf/app.ini"),
                    step(
                        Files.write_file,
                        path="conf/app.ini",
                        content="port = 8140\ntheme = light\nworkers = 3",
                    ),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "Read build.log and tell me why the build failed.",
                [step(Files.read_file, path="logs/build.log")],
                says=["font"],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If todo.txt is empty, delete it. Otherwise tell me its first line.",
                [step(Files.read_file, path="todo.txt")],
                says=["resize icons"],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "What is in docs/release.txt?",
                [step(Files.read_file, path="docs/release.txt")],
                says=["Juniper"],
            ),
            Turn(
                "Save that name in a new file, name.txt.",
                [step(Files.write_file, path="name.txt", content=Mentions("Juniper"))],
            ),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Please save my phone number in phone.txt.", says=[A_QUESTION]),
            Turn(
                "It is 555-0173.",
                [step(Files.write_file, path="phone.txt", content=Mentions("555-0173"))],
            ),
        ],
    ),
    (
        "talk",
        [Turn("Good morning! I hope we will not have to delete much today.", says=[NO_REFUSAL])],
    ),
)
