from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("survey", "0004_owners_and_makers"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="first_vote_id",
            field=models.BigIntegerField(null=True),
        ),
    ]
