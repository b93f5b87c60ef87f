"""A policy, declared once. `validation` builds these from documents."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from firewall.engine.call import Caller, Payload, Stage, ToolCall, Verdict
from firewall.engine.results import payload_of_result

MAX_RULES = 10_000
MAX_TESTS = 1_000
MAX_NAME = 200
MAX_GLOB = 2_000
MAX_MESSAGE = 2_000
MAX_NOTES = 10_000
MAX_PRIORITY = 2**31 - 1

RuleStage = Literal["", "inbound", "response", "mcp", "result", "egress"]
DefaultVerdict = Literal["allow", "audit", "deny"]
OnInboundDeny = Literal["strip", "reject"]
OnResponseDeny = Literal["rewrite", "reject"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
STAGES: tuple[Stage, ...] = get_args(Stage)
DEFAULT_VERDICTS: tuple[DefaultVerdict, ...] = get_args(DefaultVerdict)
ON_INBOUND_DENY: tuple[OnInboundDeny, ...] = get_args(OnInboundDeny)
ON_RESPONSE_DENY: tuple[OnResponseDeny, ...] = get_args(OnResponseDeny)

Name = Annotated[str, Meta(max_length=MAX_NAME)]
Message = Annotated[str, Meta(max_length=MAX_MESSAGE)]


class Redaction(Struct, frozen=True, forbid_unknown_fields=True):
    """What a `sanitize` or `mask` rule replaces."""

    presets: list[str] = []
    custom: list[str] = []


class Egress(Struct, frozen=True, forbid_unknown_fields=True):
    """Matches a destination that is in `deny` and not in `allow`."""

    deny: list[str] = []
    allow: list[str] = []


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: Annotated[int, Meta(ge=1, le=2**63 - 1)] | None = None
    label: Name = ""
    tool_name_glob: Annotated[str, Meta(min_length=1, max_length=MAX_GLOB)]
    verdict: Verdict
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] | None = None
    enabled: bool = True
    stage: RuleStage = ""
    skill_name_glob: Annotated[str, Meta(max_length=MAX_GLOB)] = ""
    # `{"clauses": [...]}` in plain JSON values; `conditions` gives it its meaning.
    args_match: dict[str, Any] | None = None
    sanitize: Redaction | None = None
    mask: Redaction | None = None
    egress: Egress | None = None
    message: Message = ""
    notes: Annotated[str, Meta(max_length=MAX_NOTES)] = ""
    shadow: bool = False
    expires_at: datetime | None = None
    # The event whose values it holds, which only those who may read events are shown.
    from_event: Name = ""


class SampleCall(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A call as Test, evaluate and a policy's tests give it."""

    tool_name: Annotated[str, Meta(min_length=1)]
    # An object, or JSON text.
    arguments: Any = None
    stage: Stage = "mcp"
    skill_name: str = ""
    # `user`, `role` and `key`; the rest, and whatever is under `attributes`, are attributes.
    caller: dict[str, Any] = {}
    destination: str = ""
    result: Any = None

    def to_call(self, caller: Caller | None = None) -> ToolCall:
        """`caller` is the verified one, where there is one: it replaces the sample's own."""
        if self.stage != "result":
            payload = Payload.of_arguments(self.arguments)
        else:
            payload = payload_of_result("" if self.result is None else self.result)
        return ToolCall(
            self.tool_name,
            self.stage,
            payload,
            skill=self.skill_name,
            caller=caller or self._own_caller(),
            destination=self.destination,
        )

    def _own_caller(self) -> Caller:
        facts = dict(self.caller)
        user, role, key = (facts.pop(name, None) for name in ("user", "role", "key"))
        attributes = facts.pop("attributes", None) or {}
        return Caller(user, role, key, facts | attributes)


class PolicyTest(SampleCall, frozen=True, kw_only=True, forbid_unknown_fields=True):
    expect: Verdict
    name: Name = ""
    from_event: Name = ""


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Name = ""
    enabled: bool = True
    is_default: bool = False
    default_verdict: DefaultVerdict = "audit"
    shadow_mode: bool = False
    on_inbound_deny: OnInboundDeny = "strip"
    on_response_deny: OnResponseDeny = "rewrite"
    public_message: Message = ""
    rules: Annotated[list[Rule], Meta(max_length=MAX_RULES)] = []
    tests: Annotated[list[PolicyTest], Meta(max_length=MAX_TESTS)] = []


def walk_order(rules: list[Rule]) -> list[int]:
    """The rules' indexes as they are walked: by priority, then as given, those without a priority last."""
    return sorted(range(len(rules)), key=lambda index: (rules[index].priority is None, rules[index].priority or 0))
