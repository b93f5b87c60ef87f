"""What people paste to connect an agent."""

from typing import NamedTuple

PLACEHOLDER = "YOUR_CALLGATE_KEY"


class Snippet(NamedTuple):
    name: str
    title: str
    caption: str
    text: str
    # The kind of upstream that the snippet needs and the key has none of.
    lacks: str = ""
