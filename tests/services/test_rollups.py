import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from firewall import event_ids, tasks
from firewall.models import DiscoveredTool, PendingCount, PendingDefinition
from firewall.services import rollups
from firewall.services.events import tallies
from firewall.services.events.counts import summarise
from firewall.services.events.filters import EventFilter
from firewall.services.rules.hits import rule_hits
from firewall.services.tools import discovered
from tests.support.log import Log, tool


def totals(log):
    return summarise(log.workspace.pk, EventFilter()).outcomes


def test_counts_are_the_same_before_and_after_any_number_of_roll_ups(log):
    log.call("exec", "deny")
    log.call("exec", would="deny")
    log.offer("read", "write")
    before = totals(log)
    tasks.roll_up()
    tasks.roll_up()
    assert not PendingCount.objects.exists()
    assert totals(log) == before == {"deny": 1, "would_deny": 1, "audit": 1}


def test_a_roll_up_killed_half_way_loses_and_doubles_nothing(log, monkeypatch):
    log.call("exec", "deny")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rollups, "_list_tools", lambda *_: 1 / 0)
        rollups.roll_up()
    rollups.roll_up()
    assert totals(log) == {"deny": 1}
    assert DiscoveredTool.objects.get().mcp == 1


def test_a_roll_up_that_another_overtakes_counts_nothing_twice(log, monkeypatch):
    log.call("one")
    log.call("two")
    rows_for = tallies.rows_for

    def overtaken(*args):
        monkeypatch.undo()
        with monkeypatch.context() as patch:
            patch.setattr(rollups, "BATCH_COUNTS", 1)
            rollups.roll_up_counts()
        return rows_for(*args)

    monkeypatch.setattr(tallies, "rows_for", overtaken)
    rollups.roll_up_counts()
    assert PendingCount.objects.count() == 1
    rollups.roll_up()
    assert totals(log) == {"audit": 2}


def test_counts_of_any_range_equal_the_events_in_it(log, monkeypatch):
    monkeypatch.setattr(rollups, "BATCH_GROUPS", 7)
    dice, events = random.Random(2), []
    for number in range(160):
        name, verdict = dice.choice("abc"), dice.choice(["allow", "deny"])
        events.append((log.call(name, verdict, ago=timedelta(seconds=10 ** dice.uniform(0, 6.7))).id, name, verdict))
        if number == 130:
            rollups.roll_up()
    for _ in range(40):
        moments = (timezone.now() - timedelta(seconds=10 ** dice.uniform(0, 6.8)) for _ in range(2))
        first_id, end_id = sorted(map(event_ids.first_id_at, moments))
        end_id = dice.choice([end_id, event_ids.MAX_ID])
        only = dice.choice([{}, {"verdict": ["deny"]}, {"tool_name": ["a"]}])
        inside = [
            (name, verdict)
            for event_id, name, verdict in events
            if first_id <= event_id < end_id and all(values[0] in (name, verdict) for values in only.values())
        ]
        summary = summarise(log.workspace.pk, EventFilter(only, first_id=first_id, end_id=end_id))
        assert summary.outcomes == Counter(verdict for _, verdict in inside)
        assert sum(bucket.outcomes.total() for bucket in summary.buckets) == len(inside)
        assert {row.value: row.outcomes.total() for row in summary.tools} == Counter(name for name, _ in inside)


def test_a_rule_is_hit_once_by_an_event_whether_or_not_it_is_rolled_up(log):
    log.offer(tool("read", "allow", 7), tool("list", "allow", 7), ago=timedelta(days=20))
    rollups.roll_up()
    latest = log.call("read", "allow", rule_id=7)
    hits = rule_hits(log.workspace.pk)
    assert (list(hits), hits[7].count, hits[7].last) == ([7], 2, latest.time)


def test_a_tool_gathers_its_surfaces_times_and_latest_description(log):
    first = log.offer("shell__exec", ago=timedelta(days=2))
    log.define("shell.exec", "old")
    log.define("shell.exec", "Runs a command", '{"type":"object"}')
    rollups.roll_up()
    last = log.call("shell__exec", "deny", surface="response")
    log.call("", surface="result", text="")
    seen = discovered.find_tool(log.workspace.pk, "shell.exec")
    assert (seen.surfaces, seen.denied) == ({"inbound": 1, "response": 1}, 1)
    assert (seen.first_seen, seen.last_seen, seen.description) == (first.time, last.time, "Runs a command")
    assert discovered.tool_names(log.workspace.pk) == ["shell.exec"]
    assert not PendingDefinition.objects.exists()


def test_a_full_list_takes_no_new_tool_but_goes_on_counting(log, outsider, monkeypatch):
    monkeypatch.setattr(discovered, "MAX_TOOLS", 2)
    log.offer("a", "b", "c")
    rollups.roll_up()
    log.offer("d", "a")
    Log(outsider.workspace).call("theirs")
    assert [seen.tool_name for seen in discovered.inventory(log.workspace.pk).tools.values()] in (
        ["a", "b"],
        ["b", "a"],
    )
    rollups.roll_up()
    assert dict(DiscoveredTool.objects.values_list("tool_name", "inbound")) == {"a": 2, "b": 1, "theirs": 0}
