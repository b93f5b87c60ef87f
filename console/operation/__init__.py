"""Running an instance: its configuration, data folder, backups, logs and metrics."""
