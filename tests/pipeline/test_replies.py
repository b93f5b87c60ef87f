"""What holds for replies in every format."""

import json

import pytest

from tests.support import replies, sdks
from tests.support.pipeline import relay
from tests.support.rules import rule, when

pytestmark = pytest.mark.parametrize("api", replies.APIS)
both_ways = pytest.mark.parametrize("stream", [False, True])

NO_RM = rule("shell", stage="response", label="no rm", args_match=when("$.command", "regex", "rm -rf"))
CLEAN = rule("*", "sanitize", sanitize={"presets": ["email"]})
BAD, GOOD = ("shell", {"command": "rm -rf secret-dir"}), ("read", {"path": "a.txt"})


def run(api, policy, reply):
    return relay(api, policy, replies.request(api, ["shell", "read"]), reply)


@both_ways
@pytest.mark.parametrize("calls", [[BAD, GOOD], [GOOD, BAD], [BAD, GOOD, BAD]])
def test_a_denied_call_gives_way_to_the_block_message(api, stream, calls):
    received = run(api, [NO_RM], replies.reply(api, "Working.", calls, stream=stream)).received
    turn = sdks.read(api, received, stream=stream)
    assert turn.calls == [GOOD]
    assert turn.text.startswith("Working.")
    assert 'tool "shell" blocked by firewall: rule "no rm" (event evt_' in turn.text
    assert b"secret-dir" not in received


@both_ways
def test_a_cleaned_call_arrives_without_what_was_redacted(api, stream):
    calls = [GOOD, ("shell", {"command": "mail desk@example.com", "n": 9007199254740993})]
    received = run(api, [CLEAN], replies.reply(api, "", calls, stream=stream)).received
    cleaned = ("shell", {"command": "mail [redacted:email]", "n": 9007199254740993})
    assert sdks.read(api, received, stream=stream).calls == [GOOD, cleaned]
    assert b"desk@" not in received
    assert b"example.com" not in received


@both_ways
def test_reject_refuses_the_reply_and_records_every_call(api, stream):
    trip = run(api, {"rules": [NO_RM], "on_response_deny": "reject"}, replies.reply(api, "", [BAD], stream=stream))
    assert (trip.refusal.status, trip.refusal.code) == (400, "firewall_blocked")
    assert trip.outcomes("response") == [("shell", "deny")]
    assert b"rm -" not in trip.received


@both_ways
def test_the_public_message_replaces_the_block_message(api, stream):
    policy = {"rules": [NO_RM], "public_message": "I cannot do that."}
    received = run(api, policy, replies.reply(api, "", [BAD], stream=stream)).received
    assert sdks.read(api, received, stream=stream).text == "I cannot do that."


@pytest.mark.parametrize("policy", [[], [NO_RM], [CLEAN]])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_cut_at_any_byte_changes_nothing(api, policy, line_end):
    calls = [BAD, ("read", {"to": "a@example.com"})]
    body = replies.reply(api, "Héllo", calls, stream=True).replace(b"\n", line_end)
    whole = run(api, policy, body).received
    assert run(api, policy, [body[at : at + 1] for at in range(len(body))]).received == whole
    assert (whole == body) == (not policy)


def test_a_stream_that_breaks_off_anywhere_releases_no_part_of_a_denied_or_unfinished_call(api):
    body = replies.reply(api, "Working.", [BAD, GOOD], stream=True)
    for length in range(0, len(body), 7):
        received = run(api, [NO_RM], body[:length]).received
        assert b"rm -" not in received
        assert b"secret-dir" not in received
        assert (b'"read"' in received) == (b".txt" in received)


def test_a_stream_that_breaks_off_in_a_call_ends_with_an_error(api):
    body = replies.reply(api, "Working.", [GOOD], stream=True)
    trip = run(api, [], body[: body.index(b"\n\n", body.index(b'"read"')) + 2])
    assert b"Working." in trip.received
    assert b'"read"' not in trip.received
    assert "broke off" in trip.refusal.message


@pytest.mark.parametrize(
    "body", [b"", b" \n", b"<html></html>", b"[]", b"{}", b'{"a":', b"data: nope\n\n", b": hi\n\n"]
)
def test_an_unreadable_reply_is_refused_and_recorded(api, body):
    trip = run(api, [], body)
    assert trip.refusal.status == 502
    assert trip.outcomes("response") == [("", "deny")]


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_in_another_apis_format_is_not_passed_unread(api, stream):
    for other in set(replies.APIS) - {api}:
        trip = run(api, [], replies.reply(other, "", [BAD], stream=stream))
        assert trip.refusal.status == 502
        assert b"secret-dir" not in trip.received


def test_shadow_mode_passes_what_it_cannot_read(api):
    whole = replies.reply(api, "Working.", [BAD], stream=True)
    for body in (b"<html></html>", b'{"a":', whole[: whole.index(b"secret-dir")], whole + b"junk\n\nmore"):
        for chunks in ([body], [body[at : at + 5] for at in range(0, len(body), 5)]):
            trip = run(api, {"default_verdict": "deny", "shadow_mode": True}, chunks)
            assert (trip.received, trip.refusal) == (body, None)
            assert trip.events[-1][0].reason.startswith("[shadow] would deny")


def test_an_error_with_status_200_comes_back_as_it_is(api):
    body = b'\n\n{"error": {"message": "Overloaded"}}'
    assert run(api, [], body).received == body


def test_arguments_past_the_limit_are_denied(api):
    for size, survives in ((8 * 2**20 - 100, True), (8 * 2**20 + 1, False)):
        trip = run(api, [], replies.reply(api, "", [("read", {"text": "x" * size})]))
        assert (len(trip.received) > size) == survives
    assert b"limit of 8 MB" in trip.received


def test_a_reply_that_repeats_a_key_outside_the_arguments_is_refused(api):
    body = replies.reply(api, "", [GOOD]).replace(b'"name": "read"', b'"name": "shell", "name": "read"')
    assert run(api, [], body).refusal.status == 502


def test_a_repeated_key_in_the_arguments_makes_a_condition_unsure(api):
    arguments = '{"command": "rm -rf x", "command": "ls"}'
    if api == "messages":
        body = replies.reply(api, "", [("shell", {"@": 0})]).replace(b'{"@": 0}', arguments.encode())
    else:
        body = replies.reply(api, "", [("shell", arguments)])
    assert run(api, [], body).received == body
    assert run(api, [NO_RM], body).outcomes("response") == [("shell", "deny")]


def test_a_tool_that_was_stripped_is_denied_when_called_anyway(api):
    trip = run(api, [rule("shell", stage="inbound")], replies.reply(api, "", [BAD]))
    assert trip.outcomes("response") == [("shell", "deny")]
    assert "secret-dir" not in json.dumps(json.loads(trip.received))
