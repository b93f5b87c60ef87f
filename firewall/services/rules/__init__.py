"""The rules of a policy, one at a time."""
