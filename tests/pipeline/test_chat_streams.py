"""Chat Completions fragments, which providers write and clients join in many ways."""

import pytest

from tests.support import sdks
from tests.support.pipeline import relay
from tests.support.replies import chunk, frames, request
from tests.support.rules import rule, when

NO_SHELL = rule("shell", stage="response")
NO_RM = rule("shell", stage="response", args_match=when("$.command", "contains", "rm"))


def fragment(index=0, call_id=None, **function):
    entry = {"index": index, "function": function} | ({"id": call_id, "type": "function"} if call_id else {})
    return chunk({"tool_calls": [entry]})


def stream(*events, finish="tool_calls"):
    return frames([chunk({"role": "assistant"}), *events, chunk({}, finish), "[DONE]"])


def run(policy, body):
    return relay("chat", policy, request("chat", ["shell", "read"]), body)


@pytest.mark.parametrize(
    "events",
    [
        [fragment(0, "a", name="shell"), fragment(0, name="_safe", arguments="{}")],
        [fragment(0, "a", name="safe_"), fragment(0, name="shell", arguments="{}")],
        [fragment(0, "a", name="sh"), fragment(0, "b", name="ell", arguments="{}")],
        [fragment(0, "a", name="sh"), fragment(1, "a", name="ell", arguments="{}")],
        [fragment(0, "a", name="sh"), chunk({}, "tool_calls"), fragment(0, name="ell", arguments="{}")],
        [fragment(-1, "a", name="shell", arguments="{}")],
    ],
)
def test_no_way_of_joining_a_name_may_give_a_denied_tool(events):
    trip = run([NO_SHELL], stream(*events))
    assert ("shell", "deny") in trip.outcomes("response")
    assert "shell" not in [name for name, _ in sdks.read("chat", trip.received, stream=True).calls]


def test_arguments_that_join_only_by_index_are_judged_joined():
    events = [fragment(0, "a", name="shell", arguments='{"command": "r'), fragment(0, "b", name="x", arguments='m"}')]
    unreadable_is_fine = rule("x", "allow", stage="response")
    assert b"blocked by firewall" in run([unreadable_is_fine, NO_RM], stream(*events)).received


def test_a_name_repeated_on_each_fragment_passes_an_allow_list():
    body = stream(fragment(0, "a", name="read", arguments='{"a"'), fragment(0, "a", name="read", arguments=": 1}"))
    for policy in ({"default_verdict": "deny", "rules": [rule("read", "allow")]}, [rule("read", "allow"), rule("*")]):
        assert run(policy, body).received == body


@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
def test_harmless_calls_that_share_an_index_pass_a_conditional_deny(ids):
    body = stream(*(fragment(0, each, name="shell", arguments='{"command": "ls"}') for each in ids))
    trip = run([NO_RM], body)
    assert trip.received == body
    assert len(trip.outcomes("response")) == 2


def test_more_of_a_call_after_the_end_is_refused():
    body = stream(fragment(0, "a", name="sh", arguments="{}")) + frames([fragment(0, name="ell")])
    trip = run([NO_SHELL], body)
    assert trip.refusal.status == 502
    assert b'"ell"' not in trip.received


def test_a_fragment_that_only_some_clients_read_is_refused():
    hidden = b" " + frames([fragment(0, arguments="X")])
    start, end = fragment(0, "a", name="shell", arguments='{"command": "r'), fragment(0, arguments='m"}')
    assert run([NO_RM], frames([start]) + hidden + frames([end, "[DONE]"])).refusal.status == 502


def test_a_call_cut_off_before_its_arguments_is_unreadable():
    assert run([NO_RM], stream(fragment(0, "a", name="shell"), finish="length")).outcomes("response") == [
        ("shell", "deny")
    ]


def test_a_providers_error_ends_an_unfinished_call():
    error = {"error": {"message": "Overloaded"}}
    trip = run([], frames([fragment(0, "a", name="read", arguments="{"), error, "[DONE]"]))
    assert (trip.received, trip.refusal) == (frames([error, "[DONE]"]), None)


def test_text_and_usage_in_a_denied_calls_frame_stay():
    entry = {"index": 0, "id": "a", "type": "function", "function": {"name": "shell", "arguments": "{}"}}
    only = chunk({"role": "assistant", "content": "Hi.", "tool_calls": [entry]}, "tool_calls") | {
        "usage": {"total_tokens": 7}
    }
    received = run([NO_SHELL], frames([only, "[DONE]"])).received
    turn = sdks.read("chat", received, stream=True)
    assert (turn.calls, turn.finish, turn.text[:10]) == ([], "stop", "Hi.\n\ntool ")
    assert received.count(b"total_tokens") == 1


def test_a_reasoning_signature_moves_to_the_first_surviving_call():
    first = fragment(0, "a", name="shell", arguments="{}")
    first["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    assert b"c2ln" in run([NO_SHELL], stream(first, fragment(1, "b", name="read", arguments="{}"))).received


def test_a_custom_tools_input_is_judged():
    pieces = [{"index": 0, "id": "a", "type": "custom", "custom": {"name": "shell", "input": "r"}}]
    pieces.append({"index": 0, "custom": {"input": "m x"}})
    body = stream(*(chunk({"tool_calls": [piece]}) for piece in pieces))
    assert run([rule("shell", args_match=when("$.input", "eq", "rm x"))], body).outcomes("response") == [
        ("shell", "deny")
    ]


def test_a_chunk_that_the_sdk_skips_is_not_joined_into_a_call():
    start, end = fragment(0, "a", name="shell", arguments='{"command": "r'), fragment(0, arguments='m"}')
    assert run([NO_RM], stream(start, fragment(0, arguments="-") | {"object": ""}, end)).refusal.status == 502


def test_a_custom_tool_is_judged_by_its_input_whatever_stands_beside_it():
    entry = {"index": 0, "id": "a", "type": "custom", "custom": {"name": "shell", "input": "rm", "arguments": "{}"}}
    trip = run([rule("shell", args_match=when("$.input", "eq", "rm"))], stream(chunk({"tool_calls": [entry]})))
    assert trip.outcomes("response") == [("shell", "deny")]
