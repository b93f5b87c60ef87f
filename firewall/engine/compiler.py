"""A policy made ready to judge: rules in order, parts compiled, and the rules for each tool remembered."""

import math
from bisect import bisect_right

from firewall.engine.call import Decision, Stage, ToolCall
from firewall.engine.cleaner import compile_cleaner
from firewall.engine.conditions import compile_condition
from firewall.engine.egress import EgressLists
from firewall.engine.globs import GlobIndex, alternatives, is_bare, matches, spellings
from firewall.engine.names import guards, names_of
from firewall.engine.schema import Policy, Rule, walk_order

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
        self.verdict = rule.verdict
        self.stage = rule.stage
        self.shadow = rule.shadow
        self.guards = guards(rule.verdict)
        self.named = not is_bare(rule.tool_name_glob)
        self.expires = rule.expires_at.timestamp() if rule.expires_at else math.inf
        self.condition = compile_condition(rule.args_match) if rule.args_match else None
        redaction = rule.sanitize or rule.mask
        self.cleaner = compile_cleaner(redaction) if redaction else None
        self.lists = EgressLists(rule.egress) if rule.egress else None
        self.title = f'rule "{rule.label}"' if rule.label else f"rule {position + 1}"
        # A mask, a sanitize rule for every tool and a shadow rule never end the walk.
        self.ends_walk = not (rule.shadow or rule.verdict == "mask" or (rule.verdict == "sanitize" and not self.named))

    def fits_skill(self, call: ToolCall) -> bool:
        return not self.rule.skill_name_glob or matches(self.rule.skill_name_glob, call.skill or call.server)


class Plan:
    """The rules whose glob and skill fit one tool, on one stage."""

    __slots__ = ("cleaners", "decision", "egress", "is_constant", "only_clean", "rules", "tool_name")

    def __init__(self, call: ToolCall, tool_name: str, fitting: list[CompiledRule], only_clean: set[int]) -> None:
        self.tool_name = tool_name
        # The positions of `sanitize` rules that fit by a name which cannot let the tool through.
        self.only_clean = only_clean
        stages = RULE_STAGES_OF[call.stage]
        self.rules = [rule for rule in fitting if rule.stage in stages]
        self.cleaners = [rule for rule in self.rules if rule.cleaner]
        has_destinations = call.hosted if call.stage == "inbound" else call.stage != "result"
        self.egress = [rule for rule in fitting if rule.lists] if has_destinations else []
        for count, rule in enumerate(self.rules, 1):
            always = rule.condition is None and rule.expires == math.inf and rule.stage in ("", call.stage)
            if always and self.ends_walk(rule) and not (call.hosted and rule.stage):
                del self.rules[count:]
                break
        self.is_constant = all(_is_constant(rule, call.stage) for rule in self.rules + self.egress)
        # Kept from the first call when no call to this tool can be judged differently.
        self.decision: Decision | None = None

    def ends_walk(self, rule: CompiledRule) -> bool:
        return rule.ends_walk and rule.position not in self.only_clean


def _is_constant(rule: CompiledRule, stage: Stage) -> bool:
    if rule.expires != math.inf:
        return False
    if stage == "inbound":
        return not (rule.condition and any(clause.reads_caller for clause in rule.condition.clauses))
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
        self._expiries = sorted({rule.expires for rule in self._enabled} | {math.inf})
        self._index = GlobIndex(
            (rule.position, glob) for rule in self._enabled for glob in alternatives(rule.rule.tool_name_glob)
        )
        self._plans: dict[tuple[object, ...], Plan] = {}
        self._weight = 0

    def next_expiry_after(self, now: float) -> float:
        return self._expiries[bisect_right(self._expiries, now)]

    def plan(self, call: ToolCall) -> Plan:
        key = (call.name, call.stage, call.namespace, call.server, call.skill, call.hosted, call.whole_server)
        plan = self._plans.get(key)
        if plan is None:
            plan = self._make_plan(call)
            if len(call.name) + len(call.namespace) + len(call.server) + len(call.skill) <= _MEMO_NAME:
                if self._weight > _MEMO_WEIGHT:
                    self._plans, self._weight = {}, 0
                self._plans[key] = plan
                self._weight += _ENTRY_WEIGHT + len(plan.rules) + len(plan.egress) + len(plan.cleaners)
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
            return Plan(call, "", unknown_tool, set())
        if call.whole_server:
            fitting = [rule for rule in self._enabled if _fits_server(rule, call.server) and rule.fits_skill(call)]
            return Plan(call, f"{call.server}.*", fitting, set())
        names = names_of(call.name, call.namespace, call.server)
        passing = self._index.matching(*names.passing)
        fitting = [rule for rule in self._fitting(passing, names.guarding) if rule.fits_skill(call)]
        only_clean = {rule.position for rule in fitting if rule.cleaner} - passing if call.server else set()
        return Plan(call, names.dotted, fitting, only_clean)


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
