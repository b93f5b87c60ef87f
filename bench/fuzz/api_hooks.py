"""What schemathesis does to each request before sending it. It loads this module in its own process."""

import json
import os
import re
import zlib
from pathlib import Path
from urllib.parse import quote

import httpx2
import schemathesis

SITE = json.loads(os.environ["CALLGATE_FUZZ_SITE"])

_URL_FIELD = re.compile(r"(.*_)?(url|uri|endpoint|issuer)", re.IGNORECASE)
# These would take the token's rights away, so they are tried on a workspace of their own.
_LAST_ACTS = ("DELETE /api/workspace", "POST /api/workspace/leave", "POST /api/workspace/transfer")
_http = httpx2.Client(base_url=SITE["url"], headers={"Authorization": f"Bearer {SITE['token']}"}, trust_env=False)


@schemathesis.hook
def before_call(context, case, kwargs):
    label = case.operation.label
    role = "key" if "/api/v1/" in label else "spare_token" if label in _LAST_ACTS else "token"
    case.headers["Authorization"] = f"Bearer {SITE[role]}"
    # A made-up id or name is turned away at the door, so three cases in four get real ones.
    luck = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())
    if luck % 4:
        case.headers.pop("X-Callgate-Workspace", None)
        _name_real_objects(case, luck // 4)
    if luck % 2:
        case.body = _nearly_valid(case, luck // 4)
    case.body = pinned(case.body)
    if label == "DELETE /api/workspace/tokens/{id}" and str(case.path_parameters.get("id")).lstrip("0") == "1":
        case.path_parameters["id"] = 0


@schemathesis.hook
def after_call(context, case, response):
    """A run in which every request is turned away would find no fault either."""
    with Path(SITE["statuses"]).open("a") as statuses:
        print(response.status_code, case.operation.label, file=statuses)


def pinned(value, field=""):
    """No generated host is ever dialled: what was generated for a URL becomes a path on the mock."""
    if isinstance(value, dict):
        return {name: pinned(inner, str(name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [pinned(inner, field) for inner in value]
    if isinstance(value, str) and value and _URL_FIELD.fullmatch(field):
        return f"{SITE['mock']}/{quote(value, safe='{}$.', errors='replace')}"
    # A body of plain text or bytes is read as JSON too.
    return type(value)() if not field and isinstance(value, str | bytes) and "http" in str(value).lower() else value


def _nearly_valid(case, luck):
    """A body that is right but for one generated field gets past checks that a wholly generated one never does."""
    valid = SITE["bodies"].get(case.operation.path.removeprefix("/api/workspace/")) if case.method == "POST" else {}
    if isinstance(valid, str) and isinstance(case.body, str):
        # Text would be sent as one quoted string.
        return (valid + case.body).encode(errors="replace")
    if not (isinstance(valid, dict) and isinstance(case.body, dict)):
        return case.body
    generated = list(case.body.items())[luck % max(len(case.body), 1) :][:1]
    return {field: f"n{luck}" if value == "unique" else value for field, value in valid.items()} | dict(generated)


def _name_real_objects(case, luck):
    path = ""
    for part in case.operation.path.split("/")[1:]:
        name = part.strip("{}")
        if name != part:
            listed = _http.get(path)
            rows = listed.json().get("results") if listed.status_code == 200 else None
            # The first of each kind is what the others refer to.
            if not (rows := rows[1:-1] if rows and case.method == "DELETE" else rows):
                break
            row = rows[luck % len(rows)]
            part = case.path_parameters[name] = row.get(name) or row.get("id") or row.get("version")
        path += f"/{part}"
    if isinstance(case.body, dict):
        case.body |= {field: real for field, real in SITE["references"].items() if case.body.get(field)}
        if type(case.body.get("version")) is int:
            del case.body["version"]
