import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firewall.wire import sse
from firewall.wire.errors import Unreadable


def split(chunks):
    splitter = sse.Splitter()
    return [frame for chunk in chunks for frame in splitter.feed(chunk)], splitter.rest()


@settings(derandomize=True, max_examples=500, database=None)
@given(st.lists(st.sampled_from([b"\n", b"\r", b"\r\n", b"a", b"data: 1"]), max_size=30).map(b"".join))
def test_frames_do_not_depend_on_the_split_and_lose_no_byte(stream):
    frames, rest = split([stream])
    assert split([bytes([byte]) for byte in stream]) == (frames, rest)
    assert b"".join(frames) + rest == stream


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_each_line_end_closes_a_frame(end):
    frames, _ = split([b'event: a%sdata: {"x":%sdata: 1}%s%s:' % (end, end, end, end)])
    frame = sse.read_frame(*frames)
    assert (frame.event, frame.data) == ("a", {"x": 1})


@pytest.mark.parametrize("raw", [b"<html>\n\n", b'{"choices": []}\n\n', b"data: {\n\n", b'data: {"a":1,"a":2}\n\n'])
def test_what_is_not_an_event_is_unreadable(raw):
    with pytest.raises(Unreadable):
        sse.read_frame(raw)
