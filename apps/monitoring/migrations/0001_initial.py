import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plant", "0002_revision_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("queue", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("beat_s", models.FloatField()),
                ("awake_s", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="SectionState",
            fields=[
                (
                    "section",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="live_state",
                        serialize=False,
                        to="plant.section",
                    ),
                ),
                ("assessed_s", models.FloatField(default=0)),
                ("updated_s", models.FloatField(default=0)),
                ("warns", models.BooleanField(default=False)),
                ("plant_revision", models.UUIDField(null=True)),
                ("watch", models.TextField(default="[]")),
                ("status", models.TextField(default="{}")),
                ("envelope_from", models.DateTimeField(null=True)),
                ("envelope_restarted_by", models.CharField(blank=True, max_length=150)),
                ("envelope_basis", models.CharField(default="0 0", max_length=60)),
                ("envelope_rebuilt_s", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="EnvelopePart",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "section",
                        "hour",
                        "setting",
                        "load_tenths",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("hour", models.IntegerField(help_text="Since the epoch.")),
                ("load_tenths", models.SmallIntegerField(help_text="Of the full load; -1 where it is unknown.")),
                ("left_mm", models.FloatField()),
                ("right_mm", models.FloatField()),
                (
                    "section",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
                (
                    "setting",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="plant.framesetting"
                    ),
                ),
            ],
        ),
    ]
