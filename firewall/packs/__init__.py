"""Presets and templates, as data."""
