import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "role",
                    models.CharField(
                        choices=[("recent", "Recent"), ("anchor", "Anchor")],
                        max_length=10,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("network_fingerprint", models.CharField(max_length=64)),
                ("readings_version", models.CharField(blank=True, max_length=40)),
                ("time_s", models.BigIntegerField()),
                ("state", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Quarter",
            fields=[
                ("time_s", models.BigIntegerField(primary_key=True, serialize=False)),
                ("totals", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("time_s", models.BigIntegerField(primary_key=True, serialize=False)),
                ("flows", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time_s", models.BigIntegerField()),
                ("belts", models.BinaryField()),
                ("findings", models.JSONField(default=list)),
                ("unjudged", models.JSONField(default=list)),
                ("episodes", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Training",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("options", models.JSONField()),
                ("outlets", models.JSONField()),
                ("held_out", models.BinaryField(default=b"")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TrainedPerceptron",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scores", models.JSONField()),
                ("weights", models.BinaryField()),
                (
                    "training",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="perceptrons", to="flow.training"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
