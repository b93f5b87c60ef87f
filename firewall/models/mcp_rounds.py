from django.db import models


class SpentRound(models.Model):
    """A ticket for the next input round of an MCP call that has been used. Kept while the ticket is valid."""

    number = models.BigIntegerField(primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"round {self.number}"
