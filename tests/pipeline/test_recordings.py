import json
import random
from itertools import pairwise

import pytest

from tests.support import sdks
from tests.support.pipeline import relay, subject_of
from tests.support.recordings import successful
from tests.support.replies import APIS
from tests.support.rules import rule

pytestmark = pytest.mark.parametrize("api", APIS)

DENY_ALL = [rule("*", stage="response")]


def body_of(recording):
    return recording["response"].encode()


def turn_of(recording, body):
    return sdks.read(recording["api"], body, stream=recording["stream"])


def sdk_reads(recording):
    try:
        return turn_of(recording, body_of(recording))
    except Exception:
        return None


@pytest.mark.parametrize("policy", [{"default_verdict": "allow"}, {"default_verdict": "deny", "shadow_mode": True}])
def test_allowed_traffic_is_not_touched(api, policy):
    subject = subject_of(policy)
    for recording in successful(api):
        trip = relay(api, subject, recording["request"], body_of(recording))
        assert trip.refusal is None, recording["id"]
        assert trip.sent == json.dumps(recording["request"]).encode(), recording["id"]
        assert trip.received == body_of(recording), recording["id"]


def test_every_recorded_call_is_judged_once_with_its_arguments(api):
    subject = subject_of([])
    for recording in successful(api):
        events = relay(api, subject, recording["request"], body_of(recording)).events
        judged = [
            group.tools[0].wire_name
            for _, group in events
            if group.surface == "response" and not group.tools[0].hosted and group.tools[0].wire_name != "tool_search"
        ]
        assert judged == [call["name"] for call in recording["calls"]], recording["id"]


def test_denied_calls_leave_a_reply_that_the_sdk_reads(api):
    subject = subject_of(DENY_ALL)
    for recording in successful(api):
        if recording["calls"] and (before := sdk_reads(recording)):
            after = turn_of(recording, relay(api, subject, recording["request"], body_of(recording)).received)
            assert after.calls == [], recording["id"]
            assert "blocked by firewall" in after.text, recording["id"]
            assert after.finish not in ("tool_calls", "function_call", "tool_use"), recording["id"]
            assert len(after.text) > len(before.text), recording["id"]


def test_calls_beside_a_denied_one_survive(api):
    for recording in successful(api):
        names = [call["name"] for call in recording["calls"]]
        before = sdk_reads(recording) if len(set(names)) > 1 else None
        for denied in set(names) if before else ():
            trip = relay(api, [rule(denied, stage="response")], recording["request"], body_of(recording))
            survivors = [call for call in before.calls if call[0] != denied]
            assert turn_of(recording, trip.received).calls == survivors, recording["id"]


def test_cleaned_calls_leave_a_reply_that_the_sdk_reads(api):
    subject = subject_of([rule("*", "sanitize", stage="response", sanitize={"custom": ["Paris|Tokyo|London|Seattle"]})])
    cleaned = 0
    for recording in successful(api):
        trip = relay(api, subject, recording["request"], body_of(recording))
        verdicts = [verdict for _, verdict in trip.outcomes("response")]
        if "sanitize" in verdicts and (before := sdk_reads(recording)):
            after, cleaned = turn_of(recording, trip.received), cleaned + 1
            assert [name for name, _ in after.calls] == [name for name, _ in before.calls], recording["id"]
            assert "[redacted:custom]" in json.dumps(after.calls), recording["id"]
    assert cleaned


@pytest.mark.parametrize("policy", [[], DENY_ALL])
def test_the_result_is_the_same_wherever_a_stream_is_split(api, policy):
    subject, chance = subject_of(policy), random.Random(2027)
    for recording in successful(api):
        body = body_of(recording)
        whole = relay(api, subject, recording["request"], body).received
        for cuts in (3, 200):
            edges = sorted({0, len(body), *(chance.randrange(len(body)) for _ in range(cuts))})
            chunks = [body[start:end] for start, end in pairwise(edges)]
            assert relay(api, subject, recording["request"], chunks).received == whole, recording["id"]
