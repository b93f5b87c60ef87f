import csv
import io
import json
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncRequestFactory

from console.downloads import events as event_downloads
from firewall.services.events.filters import EventFilter
from tests.support.log import Log, tool

EVENTS = "/api/workspace/firewall/events"


@pytest.fixture
def reader(api, developer):
    return api(developer)


def ids(reader, **query):
    return [event["id"] for event in reader.get(EVENTS, query).json()["results"]]


def test_an_event_shows_the_decision_and_its_arguments_as_a_value(reader, log):
    event = log.call("shell__exec", "deny", {"n": [1.5]}, rule_id=4, label="no shell", user="ann", run_id="r1")
    shown = reader.get(f"{EVENTS}/{event.public_id}").json()
    assert reader.get(EVENTS).json() == {"results": [shown], "next": None}
    expected = {"verdict": "deny", "surface": "mcp", "tool_name": "shell.exec", "wire_name": "shell__exec"}
    expected |= {"rule_id": 4, "rule_label": "no shell", "key_id": log.key.pk, "user": "ann", "run_id": "r1"}
    assert shown | expected | {"arguments": {"n": [1.5]}, "tools": []} == shown
    assert ids(reader, since=shown["time"], until=shown["time"]) == [event.public_id]


def test_an_offer_lists_its_tools(reader, log):
    log.offer(tool("read", "allow", 3, "reads"), "write")
    (shown,) = reader.get(EVENTS, {"tool_name": "write"}).json()["results"]
    listed = [(one["tool_name"], one["verdict"], one["rule_id"]) for one in shown["tools"]]
    assert (listed, shown["arguments"]) == ([("read", "allow", 3), ("write", "audit", None)], None)


def test_each_filter_keeps_its_event_and_each_exclusion_drops_it(reader, log):
    key = log.new_key("other")
    other = log.offer("read", ago=timedelta(hours=3)).public_id
    facts = {"user": "a\u2400n", "run_id": "r", "request_id": "q", "model": "m", "rule_id": 9, "surface": "response"}
    event = log.call("exec", "deny", {"a": "needle"}, key=key, **facts).public_id
    facts |= {"user": "a\0n", "verdict": "deny,mask", "tool_name": "*.exec", "key_id": key.pk, "is_offer": "false"}
    for name, value in facts.items():
        assert ids(reader, **{name: value}) == [event], name
        assert ids(reader, **{f"exclude_{name}": value}) == [other], name
    assert ids(reader, since="1h") == ids(reader, q="NEEDLE", since="2020-01-01") == [event]
    assert ids(reader, until="1h") == [other]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("verdict", "blocked"),
        ("surface", "x"),
        ("rule_id", "9" * 30),
        ("key_id", "²"),
        ("since", "yesterday"),
        ("until", "0001-01-01T00:00:00+09:00"),
        ("cursor", "12"),
        ("limit", "0"),
        ("q", "x" * 501),
    ],
)
def test_a_bad_filter_is_refused_by_name(reader, name, value):
    reply = reader.get(EVENTS, {name: value})
    assert (reply.status_code, list(reply.json()["error"]["fields"])) == (400, [name])


def test_next_leads_on_undisturbed_by_new_events(reader, log):
    events = [log.call("exec").public_id for _ in range(3)]
    first = reader.get(EVENTS, {"limit": 2, "tool_name": "exec"}).json()
    log.call("exec")
    second = reader.get(first["next"]).json()
    assert [event["id"] for event in first["results"] + second["results"]] == events[::-1]
    assert second["next"] is None


def test_members_and_outsiders_read_no_event(api, member, outsider, log):
    event = log.call("exec").public_id
    for route in ("", "/aggregate", "/export", f"/{event}"):
        assert api(member).get(EVENTS + route).status_code == 403
    assert api(outsider).get(f"{EVENTS}/{event}").status_code == 404


def test_the_list_takes_as_many_queries_for_many_events_as_for_one(reader, log, count_queries):
    log.call("first")
    reader.get(EVENTS)
    few = count_queries(lambda: reader.get(EVENTS))
    for number in range(20):
        log.call(f"tool{number}", key=log.new_key(f"key{number}"))
    assert count_queries(lambda: reader.get(EVENTS)) == few


def test_aggregate_counts_by_verdict_tool_rule_and_key(reader, log, outsider):
    Log(outsider.workspace).call("theirs")
    log.call("exec", "deny", rule_id=4, label="no shell")
    log.call("exec", would="deny")
    log.offer("read")
    counts = reader.get(f"{EVENTS}/aggregate").json()
    assert (counts["total"], counts["verdicts"], counts["shadow_verdicts"]) == (3, {"audit": 2, "deny": 1}, {"deny": 1})
    assert [(row["tool_name"], row["total"]) for row in counts["tools"]] == [("exec", 2)]
    assert [(row["rule_label"], row["total"]) for row in counts["rules"]] == [("no shell", 1)]
    assert [(row["key_name"], row["total"]) for row in counts["keys"]] == [("agent", 3)]
    assert reader.get(f"{EVENTS}/aggregate", {"tool_name": "read"}).json()["total"] == 1


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=x", "  =x", "＝x", '=a",b\n=c'])
def test_a_hostile_cell_stays_text_in_a_spreadsheet(reader, log, name):
    log.call(name, user=name)
    body = b"".join(reader.get(f"{EVENTS}/export").streaming_content).decode()
    (row,) = csv.DictReader(io.StringIO(body, newline=""))
    assert row["tool_name"] == row["user"] == f"'{name}"


def test_json_lines_hold_every_match_as_the_api_shows_it(reader, log, monkeypatch):
    monkeypatch.setattr(event_downloads, "BATCH_EVENTS", 2)
    for verdict in ["deny"] * 5 + ["allow"]:
        log.call("exec", verdict, text='{"half":"\\ud800"}')
    body = b"".join(reader.get(f"{EVENTS}/export", {"format": "jsonl", "verdict": "deny"}).streaming_content)
    assert list(map(json.loads, body.splitlines())) == reader.get(EVENTS, {"verdict": "deny"}).json()["results"]
    assert reader.get(f"{EVENTS}/export", {"format": "xls"}).status_code == 400


def test_under_asgi_an_export_is_sent_batch_by_batch(log, monkeypatch):
    monkeypatch.setattr(event_downloads, "BATCH_EVENTS", 1)
    log.call("a")
    log.call("b")
    response = event_downloads.download(AsyncRequestFactory().get("/"), log.workspace.pk, EventFilter(), "jsonl")

    async def chunks():
        return [json.loads(chunk)["tool_name"] async for chunk in response]

    assert response.is_async
    assert async_to_sync(chunks)() == ["b", "a"]


@pytest.mark.parametrize(
    "query",
    [{"since": "9999-12-31"}, {"until": "0001-01-01"}, {"since": "1h", "until": "2h"}, {"tool_name": "*a" * 3000}],
)
def test_a_filter_that_can_match_nothing_counts_nothing(reader, log, query):
    log.call("a")
    assert ids(reader, **query) == []
    assert reader.get(f"{EVENTS}/aggregate", query).json()["total"] == 0


def test_a_misspelt_filter_is_refused_with_its_near_miss(api, developer):
    reply = api(developer).get("/api/workspace/firewall/events", {"verdikt": "deny"})
    assert reply.status_code == 400
    assert 'Did you mean "verdict"?' in reply.json()["error"]["message"]


def test_each_offer_on_a_page_lists_its_own_tools(reader, log):
    offers = [["read", "write"], ["read"], ["read", "write"]]
    for minutes, names in enumerate(offers, 1):
        log.offer(*names, ago=timedelta(minutes=minutes))
    log.call("read")
    events = reader.get(EVENTS).json()["results"]
    assert [[one["tool_name"] for one in event["tools"]] for event in events] == [[], *offers]
