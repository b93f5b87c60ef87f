"""OpenAPI shapes of runs and spend."""

from console.api.shapes.policies import INTEGER, TEXT, TIME, list_of, object_of, page_of
from console.api.shapes.traffic import EVENT
from firewall.engine.jsontext import JsonObject
from firewall.engine.schema import CAP_SCOPES
from firewall.services.spend.ledger import COLUMNS

_NULLABLE = {"nullable": True}
_CENTS: JsonObject = {"type": "number", "description": "Exact, and not rounded to whole cents."}
_BOOLEAN: JsonObject = {"type": "boolean"}
_NUMBERS = {"type": "object", "additionalProperties": INTEGER}

SUMS = {"cost_cents": _CENTS, **dict.fromkeys(COLUMNS[1:], INTEGER)}
CAP = {
    "rule_id": INTEGER,
    "rule_label": TEXT,
    "tool_name_glob": TEXT,
    "scope": TEXT | {"enum": list(CAP_SCOPES)},
    "shadow": _BOOLEAN,
    "cap_cost_cents": _CENTS,
    "spent_cents": _CENTS,
}
CHARGE_FIELDS = {
    "request_id": TEXT,
    "model": TEXT,
    **{name: INTEGER for name in COLUMNS if name.endswith("_tokens")},
    "estimated": _BOOLEAN,
}
_MODELS = list_of(object_of(model=TEXT, **SUMS))

RUN = object_of(
    **dict.fromkeys(("id", "run_id", "user"), TEXT),
    **dict.fromkeys(("key_id", "events", "calls"), INTEGER),
    **SUMS,
    key_name=TEXT | _NULLABLE,
    first_seen=TIME,
    last_seen=TIME,
    verdicts=_NUMBERS,
    shadow_verdicts=_NUMBERS,
    models=_MODELS,
    caps=list_of(object_of(**CAP)),
)
RUNS = page_of(RUN)
STEPS = page_of(
    object_of(
        time=TIME,
        request=object_of(**CHARGE_FIELDS, cost_cents=_CENTS | _NULLABLE, run_cost_cents=_CENTS) | _NULLABLE,
        event=EVENT | _NULLABLE,
    )
)
SPEND = object_of(
    **SUMS,
    step_seconds=INTEGER,
    buckets=list_of(object_of(time=TIME, **SUMS)),
    models=_MODELS,
    keys=list_of(object_of(key_id=INTEGER, key_name=TEXT | _NULLABLE, **SUMS)),
    unpriced_models=_MODELS,
)
