import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import apps.common.fields


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("plant", "0002_revision_triggers"),
        ("telemetry", "0003_connections"),
        ("vision", "0001_robots"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Camera",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "code",
                    models.CharField(
                        help_text="Short and unique. Files, the API and messages use it.",
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w.:-]*$", "Use letters, digits and _ . : - only."
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=120)),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="Turn it off to leave the camera's stream alone."),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True,
                        help_text="Such as rtsp://10.0.4.21/stream1, or an http:// address of a snapshot or an MJPEG stream. Leave it empty for a camera that posts its pictures, or for recordings only.",
                        max_length=1000,
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=120, verbose_name="user name")),
                ("password", apps.common.fields.SecretField(blank=True)),
                (
                    "verify_certificate",
                    models.BooleanField(
                        default=True,
                        help_text="For https:// and rtsps://. Turn it off for a camera that signed its own.",
                    ),
                ),
                (
                    "rate_hz",
                    models.FloatField(
                        default=10,
                        help_text="At most this many are measured, and each gives a reading.",
                        verbose_name="frames a second",
                    ),
                ),
                (
                    "section",
                    models.OneToOneField(
                        help_text="Its readings become this section's deviation.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="camera",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="CameraSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "pictures_mb",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="Past this the oldest are deleted. One picture takes about 0.1 MB.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="room for alarms' pictures (MB)",
                    ),
                ),
            ],
            options={
                "verbose_name": "camera settings",
                "verbose_name_plural": "camera settings",
            },
        ),
        migrations.CreateModel(
            name="CameraFault",
            fields=[
                (
                    "camera",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="fault",
                        serialize=False,
                        to="vision.camera",
                    ),
                ),
                ("status", models.CharField(max_length=20)),
                ("reason", models.TextField()),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Calibration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("document", models.JSONField(verbose_name="camera file")),
                ("reference", models.FileField(max_length=200, upload_to="cameras/references")),
                ("note", models.CharField(blank=True, max_length=200)),
                ("saved_by", models.CharField(max_length=150)),
                ("saved_at", models.DateTimeField(auto_now_add=True)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="calibrations", to="vision.camera"
                    ),
                ),
            ],
            options={
                "ordering": ["-version"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalCamera",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "code",
                    models.CharField(
                        db_index=True,
                        help_text="Short and unique. Files, the API and messages use it.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w.:-]*$", "Use letters, digits and _ . : - only."
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=120)),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="Turn it off to leave the camera's stream alone."),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True,
                        help_text="Such as rtsp://10.0.4.21/stream1, or an http:// address of a snapshot or an MJPEG stream. Leave it empty for a camera that posts its pictures, or for recordings only.",
                        max_length=1000,
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=120, verbose_name="user name")),
                (
                    "verify_certificate",
                    models.BooleanField(
                        default=True,
                        help_text="For https:// and rtsps://. Turn it off for a camera that signed its own.",
                    ),
                ),
                (
                    "rate_hz",
                    models.FloatField(
                        default=10,
                        help_text="At most this many are measured, and each gives a reading.",
                        verbose_name="frames a second",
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
                (
                    "section",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Its readings become this section's deviation.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical camera",
                "verbose_name_plural": "historical cameras",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCameraSettings",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "pictures_mb",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="Past this the oldest are deleted. One picture takes about 0.1 MB.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="room for alarms' pictures (MB)",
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
                "verbose_name": "historical camera settings",
                "verbose_name_plural": "historical camera settings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="PostedPicture",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField()),
                ("file", models.FileField(max_length=200, upload_to="cameras/posted")),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="waiting", to="vision.camera"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, max_length=200, upload_to="cameras/recordings")),
                ("start", models.DateTimeField(null=True)),
                ("interval_s", models.FloatField()),
                ("uploaded_by", models.CharField(max_length=150)),
                ("uploaded_at", models.DateTimeField(auto_now_add=True)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="recordings", to="vision.camera"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "readings",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="telemetry.import"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="camera",
            constraint=models.CheckConstraint(
                condition=models.Q(("rate_hz__range", (0.2, 30))),
                name="camera_rate_hz_in_range",
                violation_error_message="rate_hz must be from 0.2 to 30.",
            ),
        ),
        migrations.AddConstraint(
            model_name="calibration",
            constraint=models.UniqueConstraint(fields=("camera", "version"), name="one_calibration_per_version"),
        ),
    ]
