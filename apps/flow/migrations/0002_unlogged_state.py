from django.db import migrations


class Migration(migrations.Migration):
    """These rows are rewritten every few seconds, and after a crash are made again from the readings."""

    dependencies = [("flow", "0001_initial")]

    operations = [
        migrations.RunSQL(f"ALTER TABLE {table} SET UNLOGGED", f"ALTER TABLE {table} SET LOGGED")
        for table in ("flow_checkpoint", "flow_snapshot")
    ]
