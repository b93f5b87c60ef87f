"""Files to save, for pages and the API alike."""
