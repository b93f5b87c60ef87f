"""How policies look in the API, and in its OpenAPI description. Their fields come from the engine's schema."""

from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from msgspec import Struct
from rest_framework import serializers

from console.api.base import IdField
from firewall.engine.analyser import RuleWarning
from firewall.engine.compiler import CompiledRule
from firewall.engine.jsontext import JsonObject
from firewall.engine.schema import Policy as Definition
from firewall.engine.schema import Rule as RuleDefinition
from firewall.engine.validation import PolicyError, Problem, parse_policy, to_document
from firewall.models import Policy
from firewall.services.policies.checks import POLICY_FACTS, without_facts
from firewall.services.policies.errors import InvalidPolicy
from firewall.services.policies.loading import definition
from firewall.services.policies.privacy import readable, readable_rule
from workspaces.models import Membership

INTEGER: JsonObject = {"type": "integer"}
TEXT: JsonObject = {"type": "string"}
TIME = {"type": "string", "format": "date-time"}


def described(shape: type[Struct], *, partial: bool = False, **more: JsonObject) -> JsonObject:
    """The OpenAPI schema of one of the engine's structs, with `more` properties."""
    (root,), parts = msgspec.json.schema_components([shape], ref_template="{name}")

    def inlined(node: Any) -> Any:
        match node:
            case {"$ref": name}:
                return inlined(parts[name])
            case {"anyOf": [{"type": "null"}, other] | [other, {"type": "null"}]}:
                return inlined(other) | {"nullable": True}
            case {"anyOf": [*others, {"type": "null"}]}:
                return {"anyOf": [inlined(other) | {"nullable": True} for other in others]}
            case dict():
                return {key: inlined(child) for key, child in node.items() if (key, child) != ("required", [])}
        return node

    schema: JsonObject = inlined(root)
    schema["properties"] |= more
    return {key: value for key, value in schema.items() if not (partial and key == "required")}


def json_body(schema: JsonObject) -> JsonObject:
    return {"application/json": schema}


def object_of(**properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties}


def list_of(item: JsonObject) -> JsonObject:
    return {"type": "array", "items": item}


def page_of(item: JsonObject) -> JsonObject:
    return object_of(results=list_of(item), next=TEXT | {"nullable": True})


_RULE_FACTS = {"policy_id": INTEGER, "policy_version": INTEGER, "position": INTEGER}
POLICY = described(Definition, id=INTEGER, version=INTEGER, rule_count=INTEGER, created_at=TIME, updated_at=TIME)
RULE = described(RuleDefinition, partial=False, **_RULE_FACTS)
RULE_CHANGES = described(RuleDefinition, partial=True, **_RULE_FACTS)
WARNING = object_of(rule_id=INTEGER, kind=TEXT, message=TEXT)


def policy_json(policy: Policy, reader: Membership) -> JsonObject:
    return {name: getattr(policy, name) for name in POLICY_FACTS} | readable(to_document(definition(policy)), reader)


def rule_json(policy: Policy, entry: CompiledRule, reader: Membership) -> JsonObject:
    facts = {"policy_id": policy.pk, "policy_version": policy.version, "position": entry.position + 1}
    return readable_rule(to_document(entry.rule), reader) | facts


def warnings_json(policy: Definition, warnings: list[RuleWarning]) -> list[JsonObject]:
    return [
        {"rule_id": policy.rules[warning.rule_index].id, "kind": warning.kind, "message": warning.message}
        for warning in warnings
    ]


def number_in(data: Any, name: str) -> int | None:
    """An id, version or position that a body or query string may give."""
    try:
        number: int | None = IdField(allow_null=True).run_validation(data.get(name))
    except serializers.ValidationError:
        raise ValidationError({name: "Give a whole number above 0."}) from None
    return number


def draft_of(document: object) -> Definition:
    """The unsaved policy that a body gives as `policy`."""
    try:
        return parse_policy(without_facts(document))
    except PolicyError as error:
        raise InvalidPolicy([Problem(("policy", *found.path), found.message) for found in error.problems]) from None
