"""Whatever is typed into a field of the account and workspace forms, the answer is a page and never a 500."""

import pytest
from django.db import transaction
from django.urls import reverse

AWKWARD = [
    "",
    "\x00",
    "a\u2028b",
    "x" * 20_000,
    "9" * 30,
    "-1",
    "1e400",
    "http://[",
    "0001-01-01T00:00+14:00",
    "9999-12-31T23:59-14:00",
]

SOUND = {
    "checklist": {"name": "agent"},
    "key_create": {"name": "agent"},
    "upstream_create": {"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1"},
    "server_create": {"name": "tickets", "endpoint": "http://127.0.0.1:1/mcp", "auth": "basic", "username": "a"},
    "skill_create": {"name": "pdf", "mode": "allow"},
    "invitation_create": {"email": "new@example.com", "role": "member"},
    "token_list": {"name": "CI"},
    "settings": {"name": "Acme", "retention_days": 30},
    "workspace_transfer": {},
}


@pytest.mark.parametrize("name", SOUND)
def test_each_field_takes_awkward_text(signed_in, owner, name):
    client, url = signed_in(owner), reverse(name, args=[owner.workspace_id])
    for field in client.get(url).context["form"].fields:
        for text in AWKWARD:
            with transaction.atomic():
                assert client.post(url, {**SOUND[name], field: text}).status_code in (200, 302, 422), (field, text)
                transaction.set_rollback(True)
