"""Simulate: recorded events, judged again under a draft."""
