import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plant", "0002_revision_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Forecaster",
            fields=[
                (
                    "section",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="forecaster",
                        serialize=False,
                        to="plant.section",
                    ),
                ),
                ("stored", models.BinaryField()),
                ("token", models.UUIDField()),
                ("name", models.CharField(max_length=20)),
                ("step_s", models.PositiveIntegerField()),
                ("basis", models.JSONField()),
                ("trained_s", models.FloatField()),
                ("trained_until_s", models.FloatField()),
                ("expected_rmse_mm", models.FloatField(null=True)),
                ("tried_s", models.FloatField()),
                ("tried_until_s", models.FloatField()),
                ("rows", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Quarter",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("time_s", models.BigIntegerField()),
                ("count", models.PositiveIntegerField()),
                ("squared_error", models.FloatField()),
                ("same_squared_error", models.FloatField()),
                ("absolute_error", models.FloatField()),
                ("same_absolute_error", models.FloatField()),
                ("covered", models.PositiveIntegerField()),
                (
                    "section",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["time_s"], name="quarters_by_time")],
                "constraints": [models.UniqueConstraint(fields=("section", "time_s"), name="one_quarter_per_section")],
            },
        ),
        migrations.CreateModel(
            name="Spell",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("time_s", models.BigIntegerField()),
                ("count", models.PositiveIntegerField()),
                ("squared_error", models.FloatField()),
                ("same_squared_error", models.FloatField()),
                ("absolute_error", models.FloatField()),
                ("same_absolute_error", models.FloatField()),
                ("covered", models.PositiveIntegerField()),
                ("errors_mm", django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), size=None)),
                (
                    "same_errors_mm",
                    django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), size=None),
                ),
                ("unusual_s", django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), size=None)),
                (
                    "section",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["section", "time_s"], name="spells_of_section"),
                    models.Index(fields=["time_s"], name="spells_by_time"),
                ],
            },
        ),
    ]
