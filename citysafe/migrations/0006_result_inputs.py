from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("citysafe", "0005_editors_become_owners"),
    ]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="appealranking",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="crossvalidation",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="model",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="release",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="release",
            name="last_vote_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="traceevents",
            name="people",
            field=models.JSONField(default=list),
        ),
    ]
