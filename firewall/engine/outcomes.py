"""What a walk over the rules has gathered, and the decision that follows from it."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from firewall.engine.call import Decision, Verdict
from firewall.engine.compiler import CompiledRule

# How far a verdict goes. Of two that both apply, the further one is the decision.
_WEIGHTS = {"allow": 0, "audit": 1, "sanitize": 2, "mask": 2, "deny": 3}


class Outcome(Struct, frozen=True):
    verdict: Verdict
    # None for the default verdict.
    rule: CompiledRule | None
    words: str
    cleaned: Any = None

    @property
    def changes_traffic(self) -> bool:
        return self.verdict not in ("allow", "audit")

    @property
    def reason(self) -> str:
        return f"{self.rule.title}: {self.words}" if self.rule else self.words


def furthest(outcomes: list[Outcome]) -> Outcome:
    """The first of those that go furthest."""
    return outcomes[0] if len(outcomes) == 1 else max(outcomes, key=lambda outcome: _WEIGHTS[outcome.verdict])


def conclude(tool_name: str, outcome: Outcome, noted: list[Outcome], *, shadow_mode: bool) -> Decision:
    """`noted` holds what the shadow rules on the way would have done."""
    would = furthest(noted) if noted else None
    if outcome.changes_traffic:
        decision = _shadowed(tool_name, outcome) if shadow_mode else _decision(tool_name, outcome)
    elif would and would.changes_traffic:
        return _shadowed(tool_name, would)
    elif would and would.verdict == "audit" and outcome.verdict == "allow":
        return _decision(tool_name, would)
    else:
        decision = _decision(tool_name, outcome)
    if would and would.rule:
        return replace(decision, reason=f"{decision.reason}; [shadow] {would.rule.title} would {would.verdict}")
    return decision


def _decision(tool_name: str, outcome: Outcome) -> Decision:
    rule = outcome.rule
    if rule is None:
        return Decision(outcome.verdict, tool_name, outcome.words)
    return Decision(
        outcome.verdict,
        tool_name,
        outcome.reason,
        rule_id=rule.rule.id,
        rule_label=rule.rule.label,
        message=rule.rule.message,
        named=rule.named,
        cleaned=outcome.cleaned,
        stage="egress" if rule.lists else None,
        rule_index=rule.index,
    )


def _shadowed(tool_name: str, outcome: Outcome) -> Decision:
    return replace(
        _decision(tool_name, outcome),
        verdict="audit",
        reason=f"[shadow] would {outcome.verdict}: {outcome.reason}",
        shadow_verdict=outcome.verdict,
        cleaned=None,
    )
