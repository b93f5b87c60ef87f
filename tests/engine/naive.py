"""The rule language again, as slowly and plainly as it can be said. It shares no code with the engine."""

import json
import re
from datetime import datetime
from fractions import Fraction

UNSURE = "unsure"
ADDRESS = re.compile(r"[a-z]+@[a-z]+\.com")


def glob_matches(glob, text):
    pattern = ".*".join(map(re.escape, glob.split("*")))
    return bool(re.fullmatch(pattern, text)) or (glob.startswith("*.") and glob_matches(glob[2:], text))


def fits(rule, call):
    group, bare = call["group"], call["bare"]
    forms = [f"{group}.{bare}" if group else bare]
    if not call["server"]:
        forms.append(call["name"])
    by_full_name = any(glob_matches(rule["tool_name_glob"], form) for form in forms)
    by_bare_name = rule["verdict"] in ("deny", "sanitize") and glob_matches(rule["tool_name_glob"], bare)
    skill = call["skill"] or call["server"]
    return (by_full_name or by_bare_name) and glob_matches(rule.get("skill_name_glob", "*"), skill), by_full_name


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for child in (value.values() if isinstance(value, dict) else value) for leaf in leaves(child)]
    return [value]


def number(value):
    try:
        return None if isinstance(value, bool) or value is None else Fraction(str(value))
    except ValueError:
        return None


def compare(op, operand, value):
    if op == "in":
        return any(compare("eq", entry, value) for entry in operand)
    if op == "eq":
        if isinstance(operand, str) and isinstance(value, str):
            return operand == value
        return operand is value or (number(value) is not None and number(value) == number(operand))
    if op in ("gt", "lt"):
        return UNSURE if number(value) is None else number(value) > operand if op == "gt" else number(value) < operand
    if value is None:
        return False
    text = value if isinstance(value, str) else json.dumps(value)
    if op == "contains":
        return operand in text
    return glob_matches(operand, text) if op == "glob" else bool(re.search(operand, text))


def select(path, arguments):
    nodes, blind = [arguments], False
    for step in re.findall(r"\.\w+|\[\*\]", path):
        blind |= any(isinstance(node, str) and node.startswith("{") for node in nodes)
        if step == "[*]":
            groups = [node.values() if isinstance(node, dict) else node for node in nodes if type(node) in (dict, list)]
            nodes = [child for group in groups for child in group]
        else:
            nodes = [node[step[1:]] for node in nodes if isinstance(node, dict) and step[1:] in node]
    return nodes, blind


def holds(clause, call):
    if "not" in clause:
        inner = holds(clause["not"], call)
        return inner if inner == UNSURE else not inner
    for group, decisive in (("any", True), ("all", False)):
        if group in clause:
            answers = [holds(member, call) for member in clause[group]]
            return decisive if decisive in answers else UNSURE if UNSURE in answers else not decisive
    if clause["path"] == "caller.role":
        return UNSURE if call["role"] is None else compare(clause["op"], clause["value"], call["role"])
    if not isinstance(call["arguments"], dict):
        return UNSURE
    nodes, blind = select(clause["path"], call["arguments"])
    if clause["op"] == "exists":
        return True if nodes else UNSURE if blind else False
    answers = {compare(clause["op"], clause["value"], value) for value in leaves(nodes)} | (
        {UNSURE} if blind else set()
    )
    return False if not answers else answers.pop() if len(answers) == 1 else UNSURE


def in_force(policy, call, now):
    for rule in sorted(policy["rules"], key=lambda rule: rule.get("priority", 10**9)):
        expired = "expires_at" in rule and datetime.fromisoformat(rule["expires_at"]).timestamp() <= now
        if rule.get("enabled", True) and not expired and rule.get("stage", "") in ("", call["stage"]):
            yield rule


def decide(policy, call, now):
    """(verdict, what shadow mode kept from happening, rule id)."""
    readable = isinstance(call["arguments"], dict)
    dirty = readable and any(isinstance(leaf, str) and ADDRESS.search(leaf) for leaf in leaves(call["arguments"]))
    cleaning = "deny" if not readable else "sanitize" if dirty else None
    cleaner = marker = None
    noted = []
    verdict, decider = policy["default_verdict"], None
    for rule in in_force(policy, call, now):
        applies, by_full_name = fits(rule, call)
        answer = applies and holds({"all": rule["args_match"]["clauses"]}, call)
        if answer is False or (answer == UNSURE and rule["verdict"] == "allow"):
            continue
        if rule.get("shadow"):
            noted.append((cleaning if rule["verdict"] == "sanitize" else rule["verdict"], rule["id"]))
        elif rule["verdict"] == "sanitize":
            cleaner = cleaner or rule["id"]
            if answer is True and rule["tool_name_glob"] != "*" and (by_full_name or not call["server"]):
                verdict, decider = "allow", rule["id"]
                break
        elif rule["verdict"] == "audit" and answer == UNSURE:
            marker = marker or rule["id"]
        else:
            verdict, decider = rule["verdict"], rule["id"]
            break
    if verdict != "deny" and cleaner and cleaning:
        verdict, decider = cleaning, cleaner
    elif verdict != "deny" and marker:
        verdict, decider = "audit", marker
    if verdict in ("deny", "sanitize"):
        return ("audit", verdict, decider) if policy["shadow_mode"] else (verdict, None, decider)
    for would in ("deny", "sanitize", "audit"):
        for noted_verdict, rule_id in noted:
            if noted_verdict == would and (would != "audit" or verdict == "allow"):
                return "audit", None if would == "audit" else would, rule_id
    return verdict, None, decider
