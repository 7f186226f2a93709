from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("flow", "0002_unlogged_state")]

    operations = [
        migrations.RenameField("checkpoint", "layout", "network_fingerprint"),
        migrations.RenameField("checkpoint", "basis", "readings_version"),
        migrations.AlterField("snapshot", "findings", models.JSONField(default=list)),
        migrations.AddField("snapshot", "unjudged", models.JSONField(default=list)),
        migrations.AddField("snapshot", "episodes", models.JSONField(default=dict)),
    ]
