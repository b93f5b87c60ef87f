"""Sample calls, and the tests that a policy carries."""

from msgspec import Struct
from msgspec.structs import replace

from firewall.engine.call import Decision, ToolCall
from firewall.engine.compiler import CompiledPolicy, compile_policy
from firewall.engine.decide import decide, with_refusal
from firewall.engine.facts import KnownHistory
from firewall.engine.schema import Policy, PolicyTest, SampleCall

_DIRECTORY_HINT = " A policy's test does not read the directory of callers: give that in its caller."


class FailedTest(Struct, frozen=True):
    # In the policy's `tests`.
    index: int
    test: PolicyTest
    decision: Decision

    @property
    def message(self) -> str:
        name = f'"{self.test.name}"' if self.test.name else f"{self.index + 1} ({self.test.tool_name})"
        verdict, reason = self.decision.verdict, self.decision.reason
        hint = _DIRECTORY_HINT if "user" in self.test.caller and reason.endswith(" is not known") else ""
        return f"Test {name} expects {self.test.expect} but gets {verdict}: {reason}.{hint}"


def call_of(sample: SampleCall, policy: CompiledPolicy, now: float) -> ToolCall:
    """The sample as a call whose run has just made the sample's earlier calls."""
    call = sample.to_call()
    call.facts.history = history = KnownHistory()
    for name in sample.earlier_calls:
        history.add(policy.plan(replace(call, name=name, server="")).steps, call.stage, now)
    return call


def deciding_call(policy: CompiledPolicy, call: ToolCall, now: float) -> ToolCall:
    """The call, or its tool's offer if that has the last word: on a server's route a hidden tool cannot be called."""
    if not call.server or call.stage != "mcp":
        return call
    offer, decision = replace(call, stage="inbound"), decide(policy, call, now)
    return call if with_refusal(decision, decide(policy, offer, now)) is decision else offer


def failing_tests(policy: Policy | CompiledPolicy, now: float) -> list[FailedTest]:
    if isinstance(policy, Policy):
        if not policy.tests:
            return []
        policy = compile_policy(policy)
    failed = []
    for index, test in enumerate(policy.policy.tests):
        call = call_of(test, policy, now)
        decision = decide(policy, deciding_call(policy, call, now), now)
        # Policies that are in use have tests of a hidden tool which expect the verdict of the call's own stage.
        if not _is_expected(test, decision) and not _is_expected(test, decide(policy, call, now)):
            failed.append(FailedTest(index, test, decision))
    return failed


def _is_expected(test: PolicyTest, decision: Decision) -> bool:
    """What shadow mode would have done counts too, so that switching it on or off breaks no test."""
    return test.expect in (decision.verdict, decision.shadow_verdict)
