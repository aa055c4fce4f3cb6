from typing import Any

from django.db import migrations, models


def mark_outages(apps: Any, _editor: Any) -> None:
    """0.1.0 marked them only by the start of the error's text."""
    jobs = apps.get_model("citysafe", "Job").objects
    jobs.filter(error__startswith="The server could not do this just now. ").update(met_outage=True)


class Migration(migrations.Migration):
    dependencies = [("citysafe", "0007_model_set_aside")]

    operations = [
        migrations.AddField("job", "met_outage", models.BooleanField(default=False)),
        migrations.RunPython(mark_outages, migrations.RunPython.noop),
    ]
