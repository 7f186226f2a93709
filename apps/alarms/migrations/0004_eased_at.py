from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alarms", "0003_mailboxes"),
    ]

    operations = [
        migrations.AddField(
            model_name="alarm",
            name="eased_at",
            field=models.DateTimeField(null=True),
        ),
    ]
