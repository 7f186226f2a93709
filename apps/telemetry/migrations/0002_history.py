import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("telemetry", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingMinute",
            fields=[
                ("start_s", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("total", models.FloatField()),
                ("minimum", models.FloatField()),
                ("maximum", models.FloatField()),
                ("sensor_id", models.IntegerField()),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                ("start_s", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("total", models.FloatField()),
                ("minimum", models.FloatField()),
                ("maximum", models.FloatField()),
                ("sensor_id", models.IntegerField()),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "sensor_id", "width_s", "start_s", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("width_s", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HistoricalRetention",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "keep_days",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty to keep everything. Otherwise each calendar month of readings is deleted for good once all of it is older than this. Alarms and adjustments are kept.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(31),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="keep readings for (days)",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical retention",
                "verbose_name_plural": "historical retention",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, upload_to="imports")),
                ("created_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("question", "Needs an answer"),
                            ("ready", "Ready to import"),
                            ("importing", "Importing"),
                            ("imported", "Imported"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("choices", models.JSONField(default=dict)),
                ("question", models.JSONField(null=True)),
                ("preview", models.JSONField(null=True)),
                ("routes", models.JSONField(default=dict)),
                ("report", models.JSONField(null=True)),
                ("rejected_file", models.FileField(blank=True, upload_to="imports")),
                ("stored", models.BigIntegerField(default=0)),
                ("spans", models.JSONField(default=dict)),
                ("undone_by", models.CharField(blank=True, max_length=150)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Retention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "keep_days",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty to keep everything. Otherwise each calendar month of readings is deleted for good once all of it is older than this. Alarms and adjustments are kept.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(31),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="keep readings for (days)",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "retention",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="only_one_retention"),
                    models.CheckConstraint(
                        condition=models.Q(("keep_days__gte", 31)), name="retention_of_a_month_or_more"
                    ),
                ],
            },
        ),
    ]
