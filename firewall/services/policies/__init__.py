"""Policies as a whole: saving, loading, history, review and tests."""
