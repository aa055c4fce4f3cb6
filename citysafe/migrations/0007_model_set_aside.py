from typing import Any

from django.db import migrations, models


def read_state_from_notes(apps: Any, _editor: Any) -> None:
    """0.1.0 kept this state only as the wording of the note."""
    noted = apps.get_model("citysafe", "Model").objects.exclude(note="")
    noted.update(set_aside="passed over")
    noted.filter(note="Its files are missing or damaged.").update(set_aside="damaged")


class Migration(migrations.Migration):
    dependencies = [("citysafe", "0006_result_inputs")]

    operations = [
        migrations.AddField(
            model_name="model",
            name="set_aside",
            field=models.CharField(
                blank=True,
                choices=[("passed over", "Passed Over"), ("damaged", "Damaged")],
                default="",
                max_length=12,
            ),
        ),
        migrations.RunPython(read_state_from_notes, migrations.RunPython.noop),
    ]
