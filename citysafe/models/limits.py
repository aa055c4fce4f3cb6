from django.db import models


class Allowance(models.Model):
    """How much of a rate limit somebody has used. The row is swept once that has run out."""

    key = models.CharField(max_length=40, primary_key=True)
    whole_at = models.FloatField()  # when all of it is to be had again, in seconds since 1970
    charged_at = models.FloatField(default=0)  # shows by how much the clock has been set back since

    def __str__(self) -> str:
        return self.key
