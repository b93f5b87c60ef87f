"""The frames of an MCP event stream."""

import codecs

from msgspec import Struct

from firewall.wire.errors import Unreadable


class Event(Struct):
    # The frame as it came. Empty for a reply that is one JSON body.
    raw: bytes
    # One message. Empty for a comment, and for the frame that only gives a stream its first id.
    data: bytes
    id: str = ""
    retry_ms: int | None = None


def read_event(frame: bytes) -> Event:
    event, lines = Event(frame, b""), []
    for line in frame.removeprefix(codecs.BOM_UTF8).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            lines.append(value)
        elif field == b"id":
            event.id = value.removeprefix(b" ").decode(errors="replace")
        elif field == b"retry":
            event.retry_ms = int(value) if len(value) < 10 and value.strip().isdigit() else None
        elif field not in (b"", b"event"):
            raise Unreadable("it is neither JSON nor an event stream")
    event.data = b"\n".join(lines).strip()
    return event


def write_event(data: bytes, event_id: str = "") -> bytes:
    head = b"id: %s\n" % event_id.encode() if event_id else b""
    return b"%sevent: message\ndata: %s\n\n" % (head, b"\ndata: ".join(data.splitlines()))
