"""Rules, written briefly."""


def rule(glob, verdict="deny", **fields):
    return {"tool_name_glob": glob, "verdict": verdict, **fields}


def when(path, op, value):
    return {"clauses": [{"path": path, "op": op, "value": value}]}
