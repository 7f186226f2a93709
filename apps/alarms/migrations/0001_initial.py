import datetime
import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import apps.common.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plant", "0002_revision_triggers"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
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
                (
                    "conveyor_ids",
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
                ("eased_at", models.DateTimeField(null=True)),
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
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mailbox", models.TextField(blank=True)),
                ("message_id", models.CharField(max_length=80)),
                ("type", models.CharField(max_length=40)),
                ("title", models.TextField()),
                ("body", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answer", models.TextField(blank=True, verbose_name="last answer")),
                (
                    "alarm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="alarms.alarm",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("duration_ms", models.PositiveIntegerField(verbose_name="took (ms)")),
                ("delivered", models.BooleanField()),
                ("answer", models.TextField()),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attempts", to="alarms.delivery"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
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
        migrations.CreateModel(
            name="HistoricalReceiver",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=120)),
                (
                    "channel",
                    models.CharField(
                        choices=[("webhook", "Signed webhook, for a system"), ("apprise", "Mail or chat, for people")],
                        default="webhook",
                        max_length=10,
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="While this is off, it misses whatever happens."),
                ),
                ("destination", models.CharField(editable=False, max_length=300)),
                (
                    "mailboxes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, editable=False, size=None
                    ),
                ),
                (
                    "trusted_certificate",
                    models.TextField(
                        blank=True, help_text="As PEM, if the receiver's certificate comes from your own authority."
                    ),
                ),
                ("alarms", models.BooleanField(default=True, verbose_name="send alarms")),
                (
                    "least_severity",
                    models.CharField(
                        choices=[("warning", "Warning"), ("critical", "Critical")], default="warning", max_length=10
                    ),
                ),
                (
                    "kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=30), blank=True, default=list, size=None
                    ),
                ),
                (
                    "only_escalations",
                    models.BooleanField(
                        default=False,
                        help_text="Only alarms that nobody acknowledged in time, from their escalation on.",
                    ),
                ),
                (
                    "daily_summary",
                    models.BooleanField(
                        default=False,
                        help_text="Of the whole site, soon after the first shift starts.",
                        verbose_name="send a daily summary",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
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
                "verbose_name": "historical receiver",
                "verbose_name_plural": "historical receivers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Receiver",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=120, unique=True)),
                (
                    "channel",
                    models.CharField(
                        choices=[("webhook", "Signed webhook, for a system"), ("apprise", "Mail or chat, for people")],
                        default="webhook",
                        max_length=10,
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="While this is off, it misses whatever happens."),
                ),
                (
                    "address",
                    apps.common.fields.SecretField(
                        blank=True,
                        help_text="A webhook's https://… address, or an Apprise address such as mailto://mail.plant.example?from=beltsite@plant.example&amp;to=shift@plant.example.",
                    ),
                ),
                ("destination", models.CharField(editable=False, max_length=300)),
                (
                    "mailboxes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, editable=False, size=None
                    ),
                ),
                (
                    "signing_key",
                    apps.common.fields.SecretField(
                        blank=True, help_text="As whsec_…. One is made for you if none is stored."
                    ),
                ),
                (
                    "authorization",
                    apps.common.fields.SecretField(
                        blank=True,
                        help_text="If the receiver wants one, such as Bearer abc123.",
                        verbose_name="Authorization header",
                    ),
                ),
                (
                    "trusted_certificate",
                    models.TextField(
                        blank=True, help_text="As PEM, if the receiver's certificate comes from your own authority."
                    ),
                ),
                ("alarms", models.BooleanField(default=True, verbose_name="send alarms")),
                (
                    "least_severity",
                    models.CharField(
                        choices=[("warning", "Warning"), ("critical", "Critical")], default="warning", max_length=10
                    ),
                ),
                (
                    "kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=30), blank=True, default=list, size=None
                    ),
                ),
                (
                    "only_escalations",
                    models.BooleanField(
                        default=False,
                        help_text="Only alarms that nobody acknowledged in time, from their escalation on.",
                    ),
                ),
                (
                    "daily_summary",
                    models.BooleanField(
                        default=False,
                        help_text="Of the whole site, soon after the first shift starts.",
                        verbose_name="send a daily summary",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                ("failing_since", models.DateTimeField(editable=False, null=True)),
                ("tried_at", models.DateTimeField(editable=False, null=True)),
                ("answer", models.TextField(blank=True, editable=False)),
                (
                    "conveyors",
                    models.ManyToManyField(
                        blank=True, help_text="Choose none for all.", related_name="+", to="plant.conveyor"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalReceiver_conveyors",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("m2m_history_id", models.AutoField(primary_key=True, serialize=False)),
                (
                    "conveyor",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.conveyor",
                    ),
                ),
                (
                    "history",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="alarms.historicalreceiver",
                    ),
                ),
                (
                    "receiver",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_tablespace="",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="alarms.receiver",
                    ),
                ),
            ],
            options={
                "verbose_name": "HistoricalReceiver_conveyors",
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="delivery",
            name="receiver",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="alarms.receiver"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["receiver", "due_at", "id"], name="due_deliveries"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["receiver", "alarm", "id"], name="delivery_order"
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                fields=("message_id", "receiver", "mailbox"), name="one_delivery_per_message"
            ),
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
