"""The directory of end users."""
