"""The one decision that every surface asks for."""

from firewall.engine.call import Decision, ToolCall
from firewall.engine.compiler import CompiledPolicy, Plan
from firewall.engine.gaps import PartMissing
from firewall.engine.offers import OfferWalk
from firewall.engine.outcomes import Outcome, conclude
from firewall.engine.truth import Finding
from firewall.engine.walk import Walk


def decide(policy: CompiledPolicy, call: ToolCall, now: float) -> Decision:
    """`now` is Unix time. Raises `PartMissing` only for a partial payload, as the log gives back."""
    plan = policy.plan(call)
    return plan.decision or judge(policy, plan, call, now)[0]


def judge(policy: CompiledPolicy, plan: Plan, call: ToolCall, now: float) -> tuple[Decision, dict[int, Finding]]:
    """The decision, and what each rule that was reached found, by its position."""
    walk = (OfferWalk if call.stage == "inbound" else Walk)(policy, plan, call, now)
    try:
        outcome = walk.run()
    except PartMissing:
        raise
    except Exception as error:
        # A fault denies. Its message could quote the arguments, so the reason gives only its kind.
        outcome = Outcome("deny", None, f"the firewall failed while judging the call ({type(error).__name__})")
        return conclude(plan.tool_name, outcome, [], shadow_mode=policy.policy.shadow_mode), walk.seen
    decision = conclude(plan.tool_name, outcome, walk.noted, shadow_mode=policy.policy.shadow_mode)
    if plan.is_constant:
        plan.decision = decision
    return decision, walk.seen
