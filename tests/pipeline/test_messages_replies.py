import json

import pytest

from tests.support import sdks
from tests.support.pipeline import relay
from tests.support.replies import frames, messages_events, reply, request
from tests.support.rules import rule, when

NO_RM = rule("shell", stage="response", args_match=when("$.command", "contains", "rm"))
HARMLESS = '{"command": "ls"}'


def run(policy, body):
    return relay("messages", policy, request("messages", ["shell"]), body)


def test_a_call_in_the_opening_message_is_judged():
    events = messages_events("", [])
    events[0]["message"]["content"] = [{"type": "tool_use", "id": "a", "name": "shell", "input": {"command": "rm x"}}]
    events[-2]["delta"]["stop_reason"] = "tool_use"
    turn = sdks.read("messages", run([NO_RM], frames(events)).received, stream=True)
    assert (turn.calls, turn.finish) == ([], "end_turn")


def test_input_in_the_opening_event_is_a_reading_beside_the_deltas():
    events = messages_events("", [("shell", HARMLESS)])
    events[1]["content_block"]["input"] = {"command": "rm x"}
    assert run([NO_RM], frames(events)).outcomes("response") == [("shell", "deny")]


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_that_the_token_limit_cut_has_unreadable_arguments(stream):
    body = reply("messages", "", [("shell", "" if stream else "{}")], stream=stream)
    assert run([NO_RM], body).received == body
    cut = body.replace(b'"stop_reason": "tool_use"', b'"stop_reason": "max_tokens"')
    assert run([], cut).received == cut
    assert run([NO_RM], cut).outcomes("response") == [("shell", "deny")]


def test_a_call_left_out_of_the_content_is_judged_too():
    message = json.loads(reply("messages", "Hi."))
    left_out = {"type": "incomplete_tool_use", "name": "shell", "tool_use_id": "a", "partial_json": '{"command": "wipe'}
    received = run([NO_RM], json.dumps({**message, "incomplete_content": [left_out]}).encode()).received
    assert b"wipe" not in received
    assert b"blocked by firewall" in received


def test_arguments_after_a_calls_end_are_refused():
    events = messages_events("", [("shell", HARMLESS)])
    late = {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "late"}}
    trip = run([], frames([*events[:-2], late, *events[-2:]]))
    assert trip.refusal.status == 502
    assert b"late" not in trip.received


def test_blocks_numbered_out_of_order_are_refused():
    events = messages_events("", [("read", HARMLESS), ("shell", HARMLESS)])
    for event in events:
        if "index" in event:
            event["index"] = 1 - event["index"]
    trip = run([], frames(events))
    assert trip.refusal.status == 502
    assert b'"shell"' not in trip.received


def test_a_member_of_a_stripped_toolset_is_denied():
    message = json.loads(reply("messages", "", [("left_click", {})]))
    message["content"][0]["toolset_name"] = "computer"
    body = request("messages", [{"type": "computer_toolset_20260801"}, "read"])
    trip = relay("messages", [rule("computer_toolset_*")], body, json.dumps(message).encode())
    assert trip.outcomes("response") == [("computer.left_click", "deny")]


def test_a_stray_field_is_not_taken_for_the_input():
    message = json.loads(reply("messages", "", [("shell", {"command": "rm x"})]))
    message["content"][0]["partial_json"] = ""
    assert run([NO_RM], json.dumps(message).encode()).outcomes("response") == [("shell", "deny")]


def test_arguments_under_another_events_name_are_refused():
    body = frames(messages_events("", [("shell", HARMLESS)])).replace(b"event: content_block_delta", b"event: ping", 1)
    assert run([], body).refusal.status == 502
