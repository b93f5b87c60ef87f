"""A policy made ready to judge: rules in order, parts compiled, and the rules for each tool remembered."""

import math
from bisect import bisect_right
from collections.abc import Collection

from firewall.engine.call import Decision, Stage, ToolCall, Verdict
from firewall.engine.cleaner import compile_cleaner
from firewall.engine.conditions import compile_condition
from firewall.engine.egress import EgressLists
from firewall.engine.gaps import PartMissing
from firewall.engine.globs import GlobIndex, alternatives, is_bare, matches, spellings
from firewall.engine.names import guards, names_of
from firewall.engine.schema import Policy, Rule, walk_order
from firewall.engine.truth import YES, Context, Finding

# Agents choose tool names, so the memo is bounded: in entries and the rules that they list, and in a name's length.
_MEMO_WEIGHT = 400_000
_ENTRY_WEIGHT = 16
_MEMO_NAME = 512

# The stages of the rules that bear on each stage of a call. An offer depends on what later stages would do.
RULE_STAGES_OF: dict[Stage, tuple[str, ...]] = {
    "inbound": ("", "inbound", "response", "mcp"),
    "response": ("", "response"),
    "mcp": ("", "mcp"),
    "result": ("result",),
    "egress": (),
}


class CompiledRule:
    def __init__(self, rule: Rule, index: int, position: int) -> None:
        self.rule = rule
        # Where the rule stands in the policy's list, and in the walk.
        self.index = index
        self.position = position
        self.verdict: Verdict = "deny" if rule.verdict == "cap_cost" else rule.verdict
        self.stage = rule.stage
        self.shadow = rule.shadow
        self.guards = guards(rule.verdict) or rule.is_limit
        self.named = not is_bare(rule.tool_name_glob)
        self.expires = rule.expires_at.timestamp() if rule.expires_at else math.inf
        self.condition = compile_condition(rule.args_match) if rule.args_match else None
        self.clauses = self.condition.clauses if self.condition else []
        redaction = rule.sanitize or rule.mask
        self.cleaner = compile_cleaner(redaction) if redaction else None
        self.lists = EgressLists(rule.egress) if rule.egress else None
        self.title = f'rule "{rule.label}"' if rule.label else f"rule {position + 1}"
        # A mask, a sanitize rule for every tool and a shadow rule never end the walk.
        self.ends_walk = not (rule.shadow or rule.verdict == "mask" or (rule.verdict == "sanitize" and not self.named))

    def fits_skill(self, call: ToolCall) -> bool:
        glob = self.rule.skill_name_glob
        if not glob or matches(glob, call.skill or call.server):
            return True
        # Another skill's claim on a tool does not take it from under the rules that guard its server.
        return self.guards and bool(call.server) and matches(glob, call.server)

    def bounds(self, context: Context) -> tuple[Finding, Finding]:
        return self.condition.bounds(context) if self.condition else (YES, YES)

    def finding(self, context: Context) -> Finding:
        """What the condition finds. Raises `PartMissing` if a part not at hand could change the rule's effect."""
        if self.condition is None:
            return YES
        if not context.payload.partial:
            return self.condition.judge(context)
        least, most = self.condition.bounds(context)
        if self.verdict in ("deny", "pending_approval"):
            same_effect = least.truth is not False
        else:
            same_effect = self.verdict == "allow" and most.truth is not True
        if least.truth is not most.truth and not same_effect:
            raise PartMissing
        return least


class Plan:
    """The rules whose glob and skill fit one tool, on one stage."""

    def __init__(
        self,
        call: ToolCall,
        tool_name: str,
        fitting: list[CompiledRule],
        only_guard: Collection[int] = (),
        steps: Collection[str] = (),
    ) -> None:
        self.tool_name = tool_name
        # The positions of rules that clean or hold, and fit by a name which cannot let the tool through.
        self.only_guard = only_guard
        # The sequence steps that a call to the tool counts towards.
        self.steps = steps if call.stage in ("response", "mcp") else ()
        staged = [rule for rule in fitting if rule.stage in RULE_STAGES_OF[call.stage]]
        self.rules = [rule for rule in staged if not rule.rule.is_limit]
        self.caps = [rule for rule in staged if rule.rule.verdict == "cap_cost"]
        self.sequences = [rule for rule in staged if rule.rule.sequence and rule.rule.sequence.steps[-1].match in steps]
        self.cleaners = [rule for rule in self.rules if rule.cleaner]
        has_destinations = call.hosted if call.stage == "inbound" else call.stage != "result"
        self.egress = [rule for rule in fitting if rule.lists] if has_destinations else []
        for count, rule in enumerate(self.rules, 1):
            always = rule.condition is None and rule.expires == math.inf and rule.stage in ("", call.stage)
            if always and self.ends_walk(rule) and not (call.hosted and rule.stage):
                del self.rules[count:]
                break
        has_limits = self.caps or self.sequences
        self.is_constant = not has_limits and all(_is_constant(rule, call.stage) for rule in self.rules + self.egress)
        # Kept from the first call when no call to this tool can be judged differently.
        self.decision: Decision | None = None

    def ends_walk(self, rule: CompiledRule) -> bool:
        return rule.ends_walk and rule.position not in self.only_guard


def _is_constant(rule: CompiledRule, stage: Stage) -> bool:
    if rule.expires != math.inf:
        return False
    if stage == "inbound":
        return not any(clause.reads_caller for clause in rule.clauses)
    return not (rule.condition or rule.cleaner or rule.lists)


class CompiledPolicy:
    def __init__(self, policy: Policy, default_reason: str = "") -> None:
        self.policy = policy
        self.default_reason = default_reason or f"no rule matched, and the default verdict is {policy.default_verdict}"
        # In the order of the walk, disabled ones included.
        self.rules = [
            CompiledRule(policy.rules[index], index, position)
            for position, index in enumerate(walk_order(policy.rules))
        ]
        self._enabled = [rule for rule in self.rules if rule.rule.enabled]
        self.judges_results = any(rule.stage == "result" for rule in self._enabled)
        self.caps = [rule for rule in self._enabled if rule.rule.verdict == "cap_cost"]
        self.cap_scopes = sorted({rule.rule.cap_cost_scope for rule in self.caps})
        clauses = [clause for rule in self._enabled for clause in rule.clauses]
        self.reads_caller = any(clause.reads_caller for clause in clauses)
        self.lookups = {name for clause in clauses for name in clause.lookups}
        sequences = [rule.rule.sequence for rule in self._enabled if rule.rule.sequence]
        self.steps = list({step.match for sequence in sequences for step in sequence.steps})
        self._step_index = GlobIndex((at, glob) for at, step in enumerate(self.steps) for glob in alternatives(step))
        self._expiries = sorted({rule.expires for rule in self._enabled} | {math.inf})
        self._index = GlobIndex(
            (rule.position, glob) for rule in self._enabled for glob in alternatives(rule.rule.tool_name_glob)
        )
        self._plans: dict[tuple[object, ...], Plan] = {}
        self._weight = 0

    def next_expiry_after(self, now: float) -> float:
        return self._expiries[bisect_right(self._expiries, now)]

    def plan(self, call: ToolCall) -> Plan:
        tool = call.name, call.namespace, call.server, call.hosted, call.whole_server
        key = tool, call.stage, call.skill, call.skill_mode
        plan = self._plans.get(key)
        if plan is None:
            plan = self._make_plan(call)
            if len(call.name) + len(call.namespace) + len(call.server) + len(call.skill) <= _MEMO_NAME:
                if self._weight > _MEMO_WEIGHT:
                    self._plans, self._weight = {}, 0
                self._plans[key] = plan
                self._weight += _ENTRY_WEIGHT + len(plan.rules) + len(plan.egress) + len(plan.cleaners)
                self._weight += len(plan.caps) + len(plan.sequences) + len(plan.steps)
        return plan

    def rules_for(self, name: str, namespace: str = "", server: str = "") -> list[CompiledRule]:
        """The enabled rules whose glob fits the tool, in order, whatever their stage, skill or expiry."""
        names = names_of(name, namespace, server)
        return self._fitting(self._index.matching(*names.passing), names.guarding)

    def covers(self, name: str, namespace: str = "", server: str = "", *, now: float) -> bool:
        """Whether a rule in force names the tool. A bare `*` names none."""
        return any(rule.named and now < rule.expires for rule in self.rules_for(name, namespace, server))

    def _fitting(self, passing: set[int], guarding_names: tuple[str, ...]) -> list[CompiledRule]:
        guarding = {position for position in self._index.matching(*guarding_names) if self.rules[position].guards}
        return [self.rules[position] for position in sorted(passing | guarding)]

    def _make_plan(self, call: ToolCall) -> Plan:
        if call.stage == "result" and not call.name:
            unknown_tool = [rule for rule in self._enabled if rule.guards or (not rule.named and rule.fits_skill(call))]
            return Plan(call, "", unknown_tool)
        if call.whole_server:
            fitting = [rule for rule in self._enabled if _fits_server(rule, call.server) and rule.fits_skill(call)]
            return Plan(call, f"{call.server}.*", fitting, steps=self.steps)
        names = names_of(call.name, call.namespace, call.server)
        passing = self._index.matching(*names.passing)
        fitting = [rule for rule in self._fitting(passing, names.guarding) if rule.fits_skill(call)]
        only_guard = {rule.position for rule in fitting if rule.verdict != "deny"} - passing if call.server else ()
        steps = self._step_index.matching(*names.passing, *names.guarding) if self.steps else ()
        return Plan(call, names.dotted, fitting, only_guard, {self.steps[at] for at in steps})


def _fits_server(rule: CompiledRule, server: str) -> bool:
    """Of a server whose tools are not listed, a guarding rule need only fit one, and any other must fit them all."""
    globs = alternatives(rule.rule.tool_name_glob)
    if not rule.guards:
        return any(glob.endswith("*") and matches(glob, f"{server}.") for glob in globs)
    for glob in (spelling for listed in globs for spelling in spellings(listed)):
        head, star, _ = glob.partition("*")
        if "." not in glob and "__" not in glob:
            return True
        for prefix in (f"{server}.", f"{server}__", f"mcp__{server}__"):
            if head.startswith(prefix) or (star and prefix.startswith(head)):
                return True
    return False


def compile_policy(policy: Policy) -> CompiledPolicy:
    """`policy` must have come through `validation`."""
    return CompiledPolicy(policy)


NO_POLICY = CompiledPolicy(Policy(), "no policy applies to this key, so the call is only recorded")
