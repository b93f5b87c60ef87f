import re

import pytest

from firewall.models import Approval, Webhook
from firewall.services import approvals
from tests.support.held import ask

HTMX = {"HX-Request": "true"}


def cards_in(response):
    return [int(number) for number in re.findall(r'data-approval="(\d+)"', response.text)]


def test_arguments_are_shown_as_text_with_nothing_hidden(signed_in, developer, log, url):
    ask(log.key, {"body": "<b>Hi</b>\u202e\nBye", "deep": {"half": "\ud800"}, "": 5})
    page = signed_in(developer).get(url("approval_list")).text
    assert '&lt;b&gt;Hi&lt;/b&gt;<span class="invisible-character">U+202E</span>\nBye' in page
    assert "\\ud800" in page


@pytest.mark.parametrize("length", [10_000, 100_000])
def test_long_arguments_are_decided_only_where_all_of_them_show(signed_in, developer, log, url, length):
    approval, client = ask(log.key, {"text": "a" * length + "THE END"}), signed_in(developer)
    inbox, own_page = client.get(url("approval_list")).text, client.get(url("approval_detail", approval.id)).text
    assert ['value="approved"' in page for page in (inbox, own_page)] == [False, True]
    assert "a" * length + "THE END" in own_page


def test_the_page_of_a_call_shows_its_run_alone(signed_in, developer, log, url):
    log.call("crm.read", run_id="mine")
    log.call("crm.delete", run_id="another")
    page = signed_in(developer).get(url("approval_detail", ask(log.key, run_id="mine").id)).text
    assert ("crm.read" in page, "crm.delete" in page) == (True, False)


def test_news_holds_what_the_page_lacks(signed_in, developer, log, url):
    missed, ended, shown, new = (ask(log.key, {"n": n}) for n in range(4))
    approvals.decide(ended, actor=developer, status="rejected")
    on_page, client = f"{ended.id} {shown.id}", signed_in(developer)
    news = client.get(url("approval_news"), {"floor": 0, "shown": on_page, "open": on_page}, headers=HTMX)
    assert cards_in(news) == [missed.id, new.id]
    assert re.findall(r"innerHTML:#outcome-(\d+)", news.text) == [str(ended.id)]
    assert client.get(url("approval_count")).json() == {"waiting": 3}
    assert client.get(url("approval_news"), {"shown": "1 x"}).status_code == 400


def test_the_slower_reviewer_is_told_what_stands(signed_in, developer, admin, log, url):
    approval = approvals.decide(ask(log.key), actor=admin, status="rejected")
    reply = signed_in(developer).post(url("approval_decide", approval.id), {"status": "approved"}, headers=HTMX)
    assert all(words in reply.text for words in ("Too late", "Rejected", "admin@example.com"))


def test_a_barred_owner_has_no_buttons_and_no_way_round(signed_in, developer, log, url):
    approval = ask(log.new_key("mine", owner=developer.user), forbid_self_approval=True)
    client = signed_in(developer)
    assert 'value="approved"' not in client.get(url("approval_list")).text
    assert client.post(url("approval_decide", approval.id), {"status": "approved"}).status_code == 403
    assert Approval.objects.get().status == "pending"


def test_the_inbox_takes_the_same_queries_however_full(signed_in, developer, log, url, count_queries):
    client = signed_in(developer)
    ask(log.key)
    client.get(url("approval_list"))
    for_one = count_queries(lambda: client.get(url("approval_list")))
    for number in range(10):
        ask(log.key, {"n": number})
    assert count_queries(lambda: client.get(url("approval_list"))) == for_one


def test_a_webhooks_secret_shows_once_and_changes_with_its_url(signed_in, admin, url):
    client, fields = signed_in(admin), {"url": "http://127.0.0.1/T0KEN", "events": ["call.denied"], "enabled": "on"}
    created = client.post(url("webhook_create"), fields)
    first = Webhook.objects.get()
    assert first.secret in created.text
    later = "".join(client.get(url(name, first.id)).text for name in ("webhook_detail", "webhook_edit"))
    assert (first.secret in later, "T0KEN" in later) == (False, False)

    client.post(url("webhook_edit", first.id), {**fields, "url": "", "name": "Chat"})
    assert Webhook.objects.values_list("name", "url", "secret").get() == ("Chat", first.url, first.secret)
    moved = client.post(url("webhook_edit", first.id), {**fields, "url": "http://127.0.0.1/other"})
    assert (first.secret in moved.text, Webhook.objects.get().secret in moved.text) == (False, True)
