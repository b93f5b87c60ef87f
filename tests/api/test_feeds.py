import threading
from datetime import timedelta

import pytest
from django.db import connection, connections, transaction

from firewall.models import FeedStretch
from firewall.services import retention, rollups
from tests.support.log import Log
from workspaces import audit

EVENTS, AUDIT = "/api/workspace/firewall/events/feed", "/api/workspace/audit_log/feed"


class Reader:
    def __init__(self, client, path, limit=100):
        self.client, self.path, self.query = client, path, {"limit": limit}

    def poll(self):
        ids = []
        while True:
            page = self.client.get(self.path, self.query).json()
            assert len(page["results"]) <= self.query["limit"]
            ids += [each["id"] for each in page["results"]]
            self.query["cursor"] = page["cursor"]
            if not page["next"]:
                return ids


@pytest.mark.parametrize("limit", [1, 2, 3, 100])
def test_each_event_comes_once_whatever_the_size_of_a_page(api, developer, outsider, log, limit):
    reader = Reader(api(developer), EVENTS, limit)
    for _ in range(2):
        written = [log.call(name).public_id for name in "aabacab"]
        Log(outsider.workspace).call("a")
        rollups.roll_up()
        assert sorted(reader.poll()) == sorted(written)
        assert reader.poll() == []


def test_an_event_that_commits_after_a_later_one_is_not_skipped(api, developer, log):
    reader = Reader(api(developer), EVENTS)
    first = log.call("a")
    rollups.roll_up()
    assert reader.poll() == [first.public_id]
    late = log.call("a", ago=timedelta(hours=1))
    rollups.roll_up()
    assert reader.poll() == [late.public_id]


def test_the_feed_expires_with_its_events(api, developer, log):
    log.call("a", ago=timedelta(days=100))
    kept = log.call("a")
    rollups.roll_up()
    retention.expire()
    assert (Reader(api(developer), EVENTS).poll(), FeedStretch.objects.count()) == ([kept.public_id], 1)


@pytest.mark.django_db(transaction=True)
def test_an_audit_entry_cannot_commit_ahead_of_an_earlier_one(api, admin):
    reader = Reader(api(admin), AUDIT, limit=1)
    reader.poll()

    def note(action):
        audit.note(actor=admin, action=action, target=admin)

    second = threading.Thread(target=lambda: (note("second"), connections.close_all()))
    with transaction.atomic():
        note("first")
        second.start()
        second.join(0.3)
        assert second.is_alive(), f"{connection.vendor} let it pass"
    second.join()
    actions = dict(admin.workspace.audit_entries.values_list("id", "action"))
    assert [actions[each] for each in reader.poll()] == ["first", "second"]


@pytest.mark.parametrize("path", [EVENTS, AUDIT])
@pytest.mark.parametrize("query", ["cursor=x", "cursor=1-2-3", "cursor=1-" + "9" * 19, "cursor=%00", "after=1"])
def test_a_bad_cursor_is_refused(api, admin, path, query):
    assert api(admin).get(f"{path}?{query}").status_code == 400
