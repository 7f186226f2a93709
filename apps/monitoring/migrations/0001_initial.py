import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plant", "0002_revision_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("part", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("beat_s", models.FloatField()),
                ("awake_s", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="SectionCause",
            fields=[
                (
                    "section",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="plant.section",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("splice", "Splice or camber"),
                            ("steady", "Steady offset"),
                            ("loading", "Off-centre loading"),
                            ("load_swing", "Normal swing with load"),
                            ("transient", "Tension transient"),
                            ("build_up", "Build-up"),
                            ("step", "Sudden step"),
                            ("none", "Tracks well"),
                            ("unknown", "Too little evidence"),
                        ],
                        max_length=20,
                    ),
                ),
                ("made_s", models.FloatField()),
                ("read_to_s", models.FloatField()),
                ("rewrites", models.BigIntegerField()),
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
                ("envelope_rewrites", models.BigIntegerField(default=0)),
                ("envelope_settled_s", models.FloatField(default=0)),
                ("envelope_rebuilt_s", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "setting",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="verdict",
                        serialize=False,
                        to="plant.framesetting",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("better", "Better"),
                            ("worse", "Worse"),
                            ("no_change", "No change"),
                            ("not_enough_data", "Not enough data"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.CharField(max_length=200)),
                ("revolutions_before", models.IntegerField()),
                ("revolutions_after", models.IntegerField()),
                ("before_left_mm", models.FloatField(null=True)),
                ("before_right_mm", models.FloatField(null=True)),
                ("after_left_mm", models.FloatField(null=True)),
                ("after_right_mm", models.FloatField(null=True)),
                ("shift_mm", models.FloatField(null=True)),
                ("gain", models.FloatField(help_text="The measured shift over the modelled one.", null=True)),
                ("gain_error", models.FloatField(null=True)),
                ("basis", models.TextField()),
                ("made_s", models.FloatField()),
                ("read_to_s", models.FloatField()),
                ("rewrites", models.BigIntegerField()),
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
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "start_s", "section", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("start_s", models.BigIntegerField()),
                ("checksum", models.FloatField()),
                ("covered_s", models.FloatField()),
                ("running_s", models.FloatField()),
                ("beyond_warning_s", models.FloatField()),
                ("beyond_limit_s", models.FloatField()),
                (
                    "section",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="plant.section"
                    ),
                ),
            ],
        ),
    ]
