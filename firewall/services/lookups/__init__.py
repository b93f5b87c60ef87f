"""Questions for systems of record."""
