from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("survey", "0008_method_choices")]

    operations = [
        migrations.AddField(
            model_name="campaign", name="kept", field=models.BooleanField(db_default=False, default=False)
        ),
    ]
