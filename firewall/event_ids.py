"""Event ids: 63 bits that sort by time, so an id is known before its row is written and a time range is an id range."""

import re
from datetime import UTC, datetime, timedelta

EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
# An id is the microseconds since EPOCH, then this many bits that tell writing processes apart.
WRITER_BITS = 12
IDS_PER_SECOND = 1_000_000 << WRITER_BITS
MAX_ID = 2**63 - 1

_PUBLIC = re.compile(r"evt_([0-7][0-9a-f]{15})")


def first_id_at(moment: datetime) -> int:
    return min(max((moment - EPOCH) // timedelta(microseconds=1) << WRITER_BITS, 0), MAX_ID)


def time_of(event_id: int) -> datetime:
    return EPOCH + timedelta(microseconds=event_id >> WRITER_BITS)


def to_public(event_id: int) -> str:
    """Text, because JavaScript and spreadsheets round integers this large."""
    return f"evt_{event_id:016x}"


def from_public(text: str) -> int | None:
    match = _PUBLIC.fullmatch(text)
    return int(match[1], 16) if match else None
