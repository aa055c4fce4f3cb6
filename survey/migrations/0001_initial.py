import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="id")),
                (
                    "lat",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-90),
                            django.core.validators.MaxValueValidator(90),
                        ],
                    ),
                ),
                (
                    "lon",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-180),
                            django.core.validators.MaxValueValidator(180),
                        ],
                    ),
                ),
                ("captured_at", models.DateTimeField(blank=True, null=True)),
                (
                    "heading",
                    models.FloatField(blank=True, help_text="Degrees clockwise from north.", null=True),
                ),
                ("author", models.CharField(blank=True, max_length=255)),
                ("licence", models.CharField(blank=True, max_length=255)),
                ("source_url", models.CharField(blank=True, max_length=2000)),
                (
                    "retired",
                    models.CharField(
                        blank=True, help_text="Why it is no longer shown or scored.", max_length=200
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=255)),
                ("published", models.BooleanField(default=False)),
                ("heartbeat_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Photo",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("fingerprint", models.BinaryField()),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Voter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="id")),
                ("consented_at", models.DateTimeField(blank=True, null=True)),
                (
                    "excluded",
                    models.CharField(blank=True, help_text="Why their votes do not count.", max_length=200),
                ),
                ("consent_version", models.PositiveIntegerField(blank=True, null=True)),
                ("earlier_consents", models.JSONField(blank=True, null=True)),
                ("language", models.CharField(blank=True, db_default="", default="", max_length=8)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("completed", "Completed"),
                            ("screened_out", "Screened Out"),
                            ("failed_attention", "Failed Attention"),
                        ],
                        db_default="",
                        default="",
                        max_length=20,
                    ),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("checks_answered", models.PositiveSmallIntegerField(db_default=0, default=0)),
                ("checks_failed", models.PositiveSmallIntegerField(db_default=0, default=0)),
                ("resumptions", models.PositiveIntegerField(db_default=0, default=0)),
                (
                    "origin",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="survey.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.SlugField(db_index=False)),
                ("text", models.CharField(max_length=200)),
                (
                    "retired",
                    models.BooleanField(
                        default=False, help_text="No longer asked. Its votes and scores remain."
                    ),
                ),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                ("refit_revision", models.BigIntegerField(default=0, editable=False)),
                ("scores_file", models.CharField(blank=True, editable=False, max_length=200)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Sampling",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("plan", models.CharField(max_length=64)),
                ("source", models.CharField(max_length=20)),
                ("area", models.BinaryField()),
                ("along_streets", models.BooleanField()),
                ("step_deg", models.FloatField()),
                ("target", models.PositiveIntegerField()),
                ("agreed", models.BooleanField(default=False)),
                ("key", models.CharField(blank=True, editable=False, max_length=500)),
                ("started_at", models.DateTimeField()),
                ("finished", models.BooleanField(default=False)),
                ("points", models.PositiveIntegerField(default=0)),
                ("points_hash", models.CharField(blank=True, max_length=64)),
                ("asked", models.PositiveIntegerField(default=0)),
                ("outcomes", models.JSONField(default=dict)),
                ("tiles", models.JSONField(default=dict)),
                ("kept", models.PositiveIntegerField(default=0)),
                ("set_aside", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("title", models.CharField(max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="open",
                        max_length=8,
                    ),
                ),
                (
                    "results_public",
                    models.BooleanField(default=False, help_text="Let anyone see the map and the scores."),
                ),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("ordinal", "ordinal"),
                            ("hinge", "hinge"),
                            ("trueskill", "trueskill"),
                            ("wins", "wins"),
                            ("feedback-arc", "feedback-arc"),
                        ],
                        default="ordinal",
                        max_length=20,
                    ),
                ),
                (
                    "model_name",
                    models.CharField(
                        default="rcnn",
                        help_text="What retrains by itself.",
                        max_length=60,
                        verbose_name="model",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("images_revision", models.BigIntegerField(default=0, editable=False)),
                ("consent_version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "contact",
                    models.EmailField(
                        blank=True, help_text="Where participants can write about their data.", max_length=254
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        blank=True,
                        choices=[("en", "English"), ("pt", "Português"), ("es", "Español")],
                        default="en",
                        help_text="That of the study's own texts.",
                        max_length=8,
                    ),
                ),
                ("translations", models.JSONField(default=dict, editable=False)),
                (
                    "quota",
                    models.PositiveSmallIntegerField(
                        blank=True, help_text="Votes asked of each voter, for each question.", null=True
                    ),
                ),
                (
                    "repeats",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Pairs that each voter sees a second time, for each question.",
                        null=True,
                    ),
                ),
                ("attention_checks", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "attention_failures",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        default=2,
                        help_text="So many failed attention checks end a visit.",
                        null=True,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="OnceSetAside",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="once_set_aside",
                        serialize=False,
                        to="survey.image",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="image",
            name="origin",
            field=models.ForeignKey(
                db_index=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="survey.import",
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="photo",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="images",
                to="survey.photo",
            ),
        ),
        migrations.CreateModel(
            name="Quality",
            fields=[
                (
                    "voter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="quality",
                        serialize=False,
                        to="survey.voter",
                    ),
                ),
                ("votes", models.PositiveIntegerField()),
                ("median_ms", models.FloatField(null=True)),
                ("left_share", models.FloatField(null=True)),
                ("agreement", models.FloatField(null=True)),
                ("repeats", models.PositiveIntegerField()),
                ("reversals", models.PositiveIntegerField()),
                ("flags", models.CharField(blank=True, max_length=100)),
            ],
            options={
                "verbose_name_plural": "quality figures",
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_vote_at", models.DateTimeField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("refit_revision", models.BigIntegerField(null=True)),
                ("begun_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="erasures",
                        to="survey.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FetchedPhoto",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("jpeg", models.BinaryField()),
                ("lat", models.FloatField()),
                ("lon", models.FloatField()),
                ("captured_at", models.DateTimeField(blank=True, null=True)),
                ("heading", models.FloatField(blank=True, null=True)),
                ("author", models.CharField(blank=True, max_length=255)),
                ("licence", models.CharField(max_length=255)),
                ("source_url", models.CharField(blank=True, max_length=2000)),
                (
                    "sampling",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fetched",
                        to="survey.sampling",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="voter",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="voters", to="survey.study"
            ),
        ),
        migrations.AddField(
            model_name="sampling",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="samplings", to="survey.study"
            ),
        ),
        migrations.AddField(
            model_name="question",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="questions", to="survey.study"
            ),
        ),
        migrations.CreateModel(
            name="Panel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("required", models.BooleanField(default=False)),
                ("participant_parameter", models.SlugField(db_index=False, default="PROLIFIC_PID")),
                ("session_parameter", models.SlugField(blank=True, db_index=False, default="SESSION_ID")),
                ("study_parameter", models.SlugField(blank=True, db_index=False, default="STUDY_ID")),
                (
                    "completion_url",
                    models.CharField(
                        blank=True,
                        default="https://app.prolific.com/submissions/complete?cc={code}",
                        max_length=500,
                    ),
                ),
                ("completed_code", models.CharField(max_length=100)),
                ("no_consent_code", models.CharField(blank=True, max_length=100)),
                ("screened_out_code", models.CharField(blank=True, max_length=100)),
                ("failed_attention_code", models.CharField(blank=True, max_length=100)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="panel", to="survey.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("editor", "Editor"), ("viewer", "Viewer")], default="editor", max_length=8
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="survey.study"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="import",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="imports", to="survey.study"
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="images", to="survey.study"
            ),
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("translations", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to="survey.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BackgroundQuestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=200)),
                ("options", models.JSONField(default=list)),
                ("screening_out", models.JSONField(blank=True, default=list)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="background_questions",
                        to="survey.study",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="TurnedAway",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("completed", "Completed"),
                            ("screened_out", "Screened Out"),
                            ("failed_attention", "Failed Attention"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turned_away",
                        to="survey.study",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "turned away",
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="vote id")),
                (
                    "choice",
                    models.SmallIntegerField(choices=[(1, "left"), (0, "equal"), (-1, "right"), (2, "skip")]),
                ),
                ("voted_at", models.DateTimeField(blank=True, null=True)),
                ("response_ms", models.PositiveIntegerField(blank=True, null=True)),
                ("random_pair", models.BooleanField(blank=True, null=True)),
                (
                    "void",
                    models.CharField(
                        blank=True,
                        help_text="Why it does not count: undone, a repeat, or as imported.",
                        max_length=40,
                    ),
                ),
                ("browser", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("noticed", models.BooleanField(default=False, editable=False)),
                (
                    "left",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="survey.image",
                    ),
                ),
                (
                    "origin",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="survey.import",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="survey.question",
                    ),
                ),
                (
                    "right",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="survey.image",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="survey.voter",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recruit",
            fields=[
                (
                    "voter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="recruit",
                        serialize=False,
                        to="survey.voter",
                    ),
                ),
                ("participant_id", models.CharField(max_length=128)),
                ("session_id", models.CharField(blank=True, max_length=128)),
                ("panel_study_id", models.CharField(blank=True, max_length=128)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recruits",
                        to="survey.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("failed_to_load", "Failed To Load"),
                            ("not_a_street", "Not A Street"),
                            ("hard_to_see", "Hard To See"),
                            ("private_or_offensive", "Private Or Offensive"),
                        ],
                        max_length=24,
                    ),
                ),
                ("browser", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="flags", to="survey.image"
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="survey.voter",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("voter", "image", "reason"), name="flag_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("option", models.CharField(max_length=100)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="survey.backgroundquestion",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="survey.voter",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("voter", "question"), name="answer_once")],
            },
        ),
        migrations.AddIndex(
            model_name="voter",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)), fields=["origin"], name="voter_origin"
            ),
        ),
        migrations.AddIndex(
            model_name="voter",
            index=models.Index(
                condition=models.Q(("excluded", ""), _negated=True), fields=["study"], name="voter_excluded"
            ),
        ),
        migrations.AddConstraint(
            model_name="voter",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="voter_name_once"),
        ),
        migrations.AddConstraint(
            model_name="sampling",
            constraint=models.UniqueConstraint(fields=("study", "plan"), name="sampling_plan_once"),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(fields=("study", "key"), name="question_key_once"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="member_once"),
        ),
        migrations.AddConstraint(
            model_name="import",
            constraint=models.UniqueConstraint(
                condition=models.Q(("published", False)), fields=("study",), name="one_open_import"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)), fields=["origin"], name="image_origin"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("retired", ""), _negated=True), fields=["study"], name="image_retired"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="image_name_once"),
        ),
        migrations.AddConstraint(
            model_name="consent",
            constraint=models.UniqueConstraint(fields=("study", "version"), name="consent_version_once"),
        ),
        migrations.AddConstraint(
            model_name="backgroundquestion",
            constraint=models.UniqueConstraint(fields=("study", "text"), name="background_question_once"),
        ),
        migrations.AddConstraint(
            model_name="turnedaway",
            constraint=models.UniqueConstraint(fields=("study", "digest"), name="turned_away_once"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(
                condition=models.Q(("voter__isnull", False)),
                fields=["voter", "left", "right"],
                name="vote_voter_pair",
            ),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(
                condition=models.Q(("noticed", False)), fields=["question"], name="vote_unnoticed"
            ),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)), fields=["origin"], name="vote_origin"
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("question", "name"), name="vote_name_once"),
        ),
        migrations.AddConstraint(
            model_name="recruit",
            constraint=models.UniqueConstraint(fields=("study", "participant_id"), name="recruit_once"),
        ),
    ]
