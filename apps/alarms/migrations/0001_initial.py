import datetime
import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plant", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "mode",
                    models.CharField(
                        choices=[("shelved", "Shelved"), ("out_of_service", "Out Of Service")], max_length=20
                    ),
                ),
                ("kind", models.CharField(blank=True, max_length=30)),
                ("subject_type", models.CharField(max_length=12)),
                ("subject", models.CharField(max_length=200)),
                (
                    "up_to",
                    models.CharField(
                        choices=[("warning", "Warning"), ("critical", "Critical")], default="critical", max_length=10
                    ),
                ),
                ("reason", models.CharField(max_length=500)),
                ("started_by", models.CharField(max_length=150)),
                ("started_at", models.DateTimeField()),
                (
                    "until",
                    models.DateTimeField(
                        db_index=True, default=datetime.datetime(9000, 1, 1, 0, 0, tzinfo=datetime.UTC)
                    ),
                ),
                ("ended_by", models.CharField(blank=True, max_length=150)),
            ],
        ),
        migrations.CreateModel(
            name="Alarm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("kind", models.CharField(max_length=30)),
                ("subject_type", models.CharField(max_length=12)),
                ("subject", models.CharField(max_length=200)),
                (
                    "section_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("asset_number", models.CharField(blank=True, max_length=120)),
                (
                    "severity",
                    models.CharField(choices=[("warning", "Warning"), ("critical", "Critical")], max_length=10),
                ),
                (
                    "worst_severity",
                    models.CharField(choices=[("warning", "Warning"), ("critical", "Critical")], max_length=10),
                ),
                ("message", models.TextField()),
                ("advice", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict)),
                ("picture", models.CharField(blank=True, max_length=300)),
                ("active", models.BooleanField(default=True)),
                ("raised_at", models.DateTimeField(db_index=True)),
                ("cleared_at", models.DateTimeField(null=True)),
                ("updated_at", models.DateTimeField()),
                ("announced_at", models.DateTimeField()),
                ("journalled_advice", models.TextField(blank=True)),
                ("journalled_at", models.DateTimeField()),
                ("escalated_at", models.DateTimeField(null=True)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("acknowledged_by", models.CharField(blank=True, max_length=150)),
                ("note", models.TextField(blank=True)),
                ("work_order", models.CharField(blank=True, max_length=100)),
                (
                    "conveyor",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="plant.conveyor"
                    ),
                ),
                (
                    "section",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="plant.section"
                    ),
                ),
                (
                    "silence",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alarms",
                        to="alarms.silence",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Condition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=30)),
                ("subject", models.CharField(max_length=200)),
                ("on", models.BooleanField(default=False)),
                ("since_s", models.FloatField(null=True)),
                ("off_delay_s", models.FloatField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "subject"), name="one_timer_per_condition")],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("raised", "Raised"),
                            ("changed", "Changed"),
                            ("cleared", "Cleared"),
                            ("resumed", "Resumed"),
                            ("acknowledged", "Acknowledged"),
                            ("silenced", "Silenced"),
                            ("unsilenced", "Unsilenced"),
                            ("escalated", "Escalated"),
                            ("work_order", "Work Order"),
                        ],
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField(db_index=True)),
                ("by", models.CharField(blank=True, max_length=150)),
                ("note", models.TextField(blank=True)),
                ("notify", models.BooleanField(default=False)),
                ("snapshot", models.JSONField()),
                (
                    "alarm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="alarms.alarm"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["cleared_at"], name="alarms_by_clearing"),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(
                condition=models.Q(("acknowledged_at", None)), fields=["id"], name="unacknowledged_alarms"
            ),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=django.contrib.postgres.indexes.GinIndex(fields=["section_ids"], name="alarms_by_section"),
        ),
        migrations.AddConstraint(
            model_name="alarm",
            constraint=models.UniqueConstraint(
                condition=models.Q(("active", True)), fields=("kind", "subject"), name="one_active_alarm_per_condition"
            ),
        ),
        migrations.AddConstraint(
            model_name="alarm",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("active", True), ("cleared_at__isnull", True)),
                    models.Q(("active", False), ("cleared_at__isnull", False)),
                    _connector="OR",
                ),
                name="inactive_alarm_has_cleared",
            ),
        ),
    ]
