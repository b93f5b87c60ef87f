"""Small cases, each modelled on a fault that users of similar products have met, or a harmless twin that must pass.

The expectations are model-labelled. The commands and addresses in them are inert text.
"""

import json
from pathlib import Path

import pytest

from tests.support import sdks

CASES = [json.loads(line) for line in Path(__file__).with_name("field_cases.jsonl").read_text("utf-8").splitlines()]


def cases(*, relayed):
    return pytest.mark.parametrize("case", [pytest.param(c, id=c["id"]) for c in CASES if ("upstream" in c) == relayed])


@cases(relayed=False)
def test_evaluate(agent_under, case):
    answer = agent_under(case["policy"]).evaluate(**case["request"]).json()
    assert {field: answer.get(field) for field in case["expect"]} == case["expect"]


@cases(relayed=True)
def test_relay(agent_under, model, case):
    upstream, expect = case["upstream"], case["expect"]
    model.sends(upstream["body"], status=upstream["status"], headers={"Content-Type": upstream["content_type"]})

    reply = agent_under(case["policy"]).relay(case["api"], case["request"])

    assert reply.status_code == expect.get("status", 200)
    assert bool(model.requests) == expect.get("upstream_called", True)
    for side, text in (("client", reply.text), ("upstream", "".join(each.body.decode() for each in model.requests))):
        assert [part for part in expect.get(f"{side}_has", []) if part not in text] == []
        assert [part for part in expect.get(f"{side}_lacks", []) if part in text] == []
    if "upstream_tools" in expect:
        tools = model.requests[0].json["tools"]
        assert [tool.get("function", tool).get("name") for tool in tools] == expect["upstream_tools"]
    if expect.get("unchanged"):
        assert reply.content == upstream["body"].encode()
    if "calls" in expect or "finish" in expect:
        turn = sdks.read(case["api"], reply.content, stream="event-stream" in upstream["content_type"])
        seen = {
            "calls": [{"name": name, "arguments": arguments} for name, arguments in turn.calls],
            "finish": turn.finish,
        }
        assert {field: expect.get(field, seen[field]) for field in seen} == seen
