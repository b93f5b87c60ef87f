import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firewall.wire import documents, repeats
from firewall.wire.errors import Unreadable
from tests.support.pipeline import relay
from tests.support.rules import rule

TOOLS = json.dumps([{"type": "function", "name": name} for name in ("read", "drop")]).encode()
FIRST = b'{"model":"a","tools":%s,"input":"hello"}' % TOOLS
senders = itertools.count(1000)


def read(parse, *arguments):
    try:
        return parse(*arguments)
    except Unreadable as fault:
        return str(fault)


def test_tools_are_recognised_as_the_history_grows_on_either_side():
    sender = next(senders)
    repeats.parse(FIRST, sender)
    tools = repeats.parse(FIRST, sender)["tools"]
    for turn in (FIRST.replace(b"hello", b"hello again"), FIRST.replace(b'"a"', b'"another"')):
        assert repeats.parse(turn, sender)["tools"] is tools


@pytest.mark.parametrize(
    "request_",
    [
        b'{"model":"a","other":%s,"tools":[{"name":"x"}]}' % TOOLS,
        b'{"model":"a","tools":%s,"tools":[]}' % TOOLS,
        b'{"tools":[],"a":{"tools":%s}               }' % TOOLS,
        b'{"model":"","tools":"%s,"input":"hello"}' % TOOLS,
        b'{"model":"a","tools":%s' % TOOLS,
    ],
)
def test_known_tools_in_another_place_are_read_for_what_they_are(request_):
    sender = next(senders)
    repeats.parse(FIRST, sender)
    assert read(repeats.parse, request_, sender) == read(documents.parse, request_)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(FIRST)), st.integers(0, 3), st.text('{}[]":,\\ a1', max_size=6))
def test_any_edit_of_a_known_request_is_read_as_if_it_were_new(at, removed, added):
    sender, edited = next(senders), FIRST[:at] + added.encode() + FIRST[at + removed :]
    repeats.parse(FIRST, sender)
    assert read(repeats.parse, edited, sender) == read(documents.parse, edited)


def test_stripping_a_tool_leaves_the_next_request_whole():
    request = {"model": "a", "tools": [{"type": "namespace", "name": "db", "tools": json.loads(TOOLS)}], "input": ""}
    for _ in range(3):
        [namespace] = relay("responses", [rule("db.drop")], request).sent_json["tools"]
        assert [tool["name"] for tool in namespace["tools"]] == ["read"]
    assert relay("responses", [], request).outcomes("inbound") == [("db.read", "audit"), ("db.drop", "audit")]
