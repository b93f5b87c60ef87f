"""Agents' keys."""
