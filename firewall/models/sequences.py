from django.db import models


class CountedCall(models.Model):
    """A call that passed, once for each sequence step that it matches. Kept for the longest window there can be."""

    # A hash of the run, the step's glob and the surface. No rule is in it, so editing one loses no count.
    counter = models.BigIntegerField()
    # Unix time, taken under the run's lock.
    microseconds = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["counter", "microseconds"], name="counted_call")]

    def __str__(self) -> str:
        return f"counted call {self.pk}"
