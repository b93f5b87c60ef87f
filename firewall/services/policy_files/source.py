"""A file's value together with where each part of it stands, so that an error can name its line."""

from dataclasses import dataclass
from typing import Any

Path = tuple[str | int, ...]


class UnreadableFile(ValueError):
    def __init__(self, message: str, line: int | None = None, path: Path = ()) -> None:
        super().__init__(message)
        self.line = line
        self.path = path


@dataclass(frozen=True)
class Source:
    value: Any
    lines: dict[Path, int]

    def line_of(self, path: Path) -> int:
        """A field that is missing has no line of its own, so it gets that of whatever should hold it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


def note_key(lines: dict[Path, int], path: Path, line: int) -> None:
    if path in lines:
        raise UnreadableFile(f"This key is already given on line {lines[path]}. Keep one of the two.", line, path)
    lines[path] = line
