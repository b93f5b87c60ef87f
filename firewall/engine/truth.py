"""What an operator answers, and what it may know of the call besides the value that it judges."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from firewall.engine.call import Caller, Payload, ToolCall

_WORKING_DIRECTORY_KEYS = ("cwd", "workdir", "working_directory", "working_dir", "workingDirectory", "Cwd")
# Gemini CLI's shell tool uses these. Beside anything but a command they are what the tool works on.
_COMMAND_DIRECTORY_KEYS = (*_WORKING_DIRECTORY_KEYS, "dir_path", "directory")


class Finding(Struct, frozen=True):
    # None is unsure.
    truth: bool | None
    # Plain words that follow the path, such as "runs rm". They may quote the rule, never the call.
    words: str = ""
    # Where the match is in the text, so that the log keeps that part of a long argument.
    at: int = 0
    # Unsure only because several values disagree; `words` then describe one that holds.
    mixed: bool = False


YES = Finding(True)
NO = Finding(False)


class OperandError(ValueError):
    """A clause's `value` does not suit its operator. `path` leads from the value to the part at fault."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Context(Struct, eq=False, gc=False):
    """One call while it is being judged."""

    payload: Payload
    caller: Caller
    # Without it, no lookup has an answer.
    call: ToolCall | None = None
    # What a clause answers about a part of the payload that is not at hand, and whether one had to.
    assumed: bool = False
    met_gap: bool = False
    # What one rule has parsed, by what it was parsed as, for the rules after it.
    parsed: dict[tuple[str, object], Any] = {}

    @property
    def working_directory(self) -> str:
        """The folder that the call says it runs in, or an empty string."""
        arguments = self.payload.value
        if isinstance(arguments, dict):
            for key in _COMMAND_DIRECTORY_KEYS if "command" in arguments else _WORKING_DIRECTORY_KEYS:
                folder = arguments.get(key)
                if folder and isinstance(folder, str):
                    return folder
        return self.call.working_directory if self.call else ""


# An operator with its operand compiled in.
Test = Callable[[Any, Context], Finding]


def agree(findings: Iterable[Finding]) -> Finding:
    """One answer for several values: theirs when they agree, else unsure. No values at all is false."""
    hit = doubt = None
    missed = False
    for finding in findings:
        if finding.truth:
            hit = hit or finding
        elif finding.mixed:
            return finding
        elif finding.truth is None:
            doubt = doubt or finding
        else:
            missed = True
        if hit and (missed or doubt):
            return Finding(None, hit.words, hit.at, mixed=True)
    return doubt or hit or NO
