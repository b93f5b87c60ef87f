from tests.support.rules import when

NO_RM = {
    "label": "No rm",
    "tool_name_glob": "*",
    "verdict": "deny",
    "args_match": when("$.command", "runs", {"program": "rm"}),
}
NO_DELETING = {"label": "No deleting", "tool_name_glob": "*.delete_ticket", "verdict": "deny"}
CLEAN_EMAIL = {"tool_name_glob": "*", "verdict": "sanitize", "sanitize": {"presets": ["email"]}}
MASK_EMAIL = {"tool_name_glob": "*", "stage": "result", "verdict": "mask", "mask": {"presets": ["email"]}}
WITHHOLD_SECRETS = {
    "tool_name_glob": "*",
    "stage": "result",
    "verdict": "deny",
    "args_match": when("$", "contains", "SECRET"),
}
# In the order in which they do not get in each other's way.
ALL = [CLEAN_EMAIL, MASK_EMAIL, WITHHOLD_SECRETS, NO_DELETING, NO_RM]

EMAIL, REDACTED = "jane@acme.example", "[redacted:email]"
