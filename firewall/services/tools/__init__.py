"""Discovered Tools."""
