import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alarms", "0002_outbox"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="delivery",
            name="one_delivery_per_message",
        ),
        migrations.AddField(
            model_name="delivery",
            name="mailbox",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="historicalreceiver",
            name="mailboxes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list, editable=False, size=None
            ),
        ),
        migrations.AddField(
            model_name="receiver",
            name="mailboxes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list, editable=False, size=None
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                fields=("message_id", "receiver", "mailbox"), name="one_delivery_per_message"
            ),
        ),
    ]
