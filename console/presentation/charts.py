"""Where the marks of a stacked bar chart go, in percent of the plot, so that it fits any width."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from math import ceil
from typing import NamedTuple

from firewall.services.events.counts import Bucket
from firewall.services.events.groups import SHADOW_PREFIX, SHADOW_VERDICTS
from firewall.services.events.tallies import DAY

# From the axis outwards: what needs attention starts at the baseline, where it can be compared.
OUTCOMES = (*(prefix + verdict for verdict in SHADOW_VERDICTS for prefix in ("", SHADOW_PREFIX)), "audit", "allow")
# One denial among a million calls must still be seen.
THINNEST = 0.8
BAR_SHARE = 0.8
TIME_LABELS = 4


class Segment(NamedTuple):
    outcome: str
    start: float
    length: float

    @property
    def top(self) -> float:
        return round(100 - self.start - self.length, 2)


class Column(NamedTuple):
    bucket: Bucket
    x: float
    width: float
    segments: list[Segment]


class Chart(NamedTuple):
    columns: list[Column]
    # A label and its place on each axis.
    levels: list[tuple[int, float]]
    times: list[tuple[str, float]]


def stacked(outcomes: Counter[str], scale: int, series: Sequence[str] = OUTCOMES) -> list[Segment]:
    segments, start = [], 0.0
    for outcome in filter(outcomes.get, series):
        length = round(min(max(100 * outcomes[outcome] / scale, THINNEST), 100 - start), 2)
        segments.append(Segment(outcome, round(start, 2), length))
        start += length
    return segments


def over_time(buckets: Sequence[Bucket], step_seconds: int, series: Sequence[str] = OUTCOMES) -> Chart:
    highest = max((bucket.outcomes.total() for bucket in buckets), default=0)
    level = next(level for level in _round_numbers() if 4 * level >= highest)
    slot = 100 / max(len(buckets), 1)
    columns = [
        Column(
            bucket,
            round((index + (1 - BAR_SHARE) / 2) * slot, 3),
            round(slot * BAR_SHARE, 3),
            stacked(bucket.outcomes, 4 * level, series),
        )
        for index, bucket in enumerate(buckets)
    ]
    by_day = len(buckets) * step_seconds > 3 * DAY
    # Dates stand a whole number of days apart.
    pattern, unit = ("%b %d", DAY // step_seconds) if by_day else ("%H:%M", 1)
    every = unit * max(ceil(len(buckets) / TIME_LABELS / unit), 1)
    times = [
        (f"{buckets[index].start:{pattern}}", round((index + 0.5) * slot, 2))
        for index in range(every // 2, len(buckets), every)
    ]
    return Chart(columns, [(level * index, 100 - 25 * index) for index in range(5)], times)


def _round_numbers() -> Iterator[int]:
    return (int(digit * 10**power) for power in count() for digit in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
