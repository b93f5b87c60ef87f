from datetime import timedelta

from firewall import models, tasks
from firewall.models import Event, EventGroup, FirewallSettings, RemovedCall
from firewall.services import discovered, retention, rollups
from firewall.services.event_counts import count_events
from firewall.services.event_filter import EventFilter
from tests.support.log import Log


def owe_answer(event):
    RemovedCall.objects.create(workspace_id=event.workspace_id, history_id="resp_1", event_id=event.id, answer="{}")


def test_each_workspace_keeps_events_for_its_own_period(log, outsider):
    FirewallSettings.objects.create(workspace=log.workspace, retention_days=7)
    old, young = log.call("old", ago=timedelta(days=8, minutes=1)), log.call("young", ago=timedelta(days=6, hours=23))
    theirs = Log(outsider.workspace).call("old", ago=timedelta(days=89))
    owe_answer(old)
    owe_answer(young)
    rollups.roll_up()
    tasks.expire_events()
    assert set(Event.objects.all()) == {young, theirs}
    assert set(EventGroup.objects.all()) == {young.group, theirs.group}
    assert RemovedCall.objects.get().event_id == young.id
    assert discovered.tool_names(log.workspace.pk) == ["young"]
    assert count_events(log.workspace.pk, EventFilter()) == 1


def test_work_stops_after_a_batch_when_time_is_up_and_resumes(log, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_ROWS", 2)
    for _ in range(5):
        log.call("old", ago=timedelta(days=100))
    assert not retention.expire(seconds=0)
    assert Event.objects.count() == 3
    assert retention.expire(seconds=60)
    assert not Event.objects.exists()


def test_nothing_remains_of_a_deleted_workspace(log):
    owe_answer(log.call("exec", "deny", rule_id=1))
    log.define("exec", "Runs")
    rollups.roll_up()
    log.workspace.delete()
    assert retention.expire(seconds=60)
    tables = "Event EventGroup GroupTool RemovedCall Tally DiscoveredTool ToolSighting ToolDefinition"
    assert [name for name in tables.split() if getattr(models, name).objects.exists()] == []
