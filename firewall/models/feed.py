from django.db import models


class FeedStretch(models.Model):
    """Events of one group that a roll-up found committed. Unlike events' own, these ids commit in rising order."""

    workspace_id = models.BigIntegerField()
    group_id = models.BigIntegerField()
    first_event_id = models.BigIntegerField()
    last_event_id = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["workspace_id", "id"], name="feed_order"),
            models.Index(fields=["workspace_id", "last_event_id"], name="feed_expiry"),
        ]

    def __str__(self) -> str:
        return f"stretch {self.pk}"
