"""What pages show, worked out apart from any view."""
