import numpy as np
from django.db import migrations

from apps.readings.engine.columns import IMPORT, ReadingColumns, month_us
from apps.readings.engine.packing import pack

GROUPS = """
    SELECT sensor_id, import_id, array_agg((extract(epoch FROM time) * 1000000)::int8 ORDER BY time),
           array_agg(value ORDER BY time)
    FROM (
        SELECT *, row_number() OVER (PARTITION BY sensor_id, import_id ORDER BY time) / 2048 AS part
        FROM readings_coveredreading
    ) AS numbered GROUP BY sensor_id, import_id, date_trunc('month', time, 'UTC'), part
"""
INSERT = (
    "INSERT INTO readings_block (sensor_id, width_s, first_us, last_us, entries, data) VALUES (%s, %s, %s, %s, %s, %s)"
)


def move_into_blocks(apps, schema_editor):
    with schema_editor.connection.chunked_cursor() as groups, schema_editor.connection.cursor() as cursor:
        groups.execute(GROUPS)
        for sensor_id, import_id, time_us, values in groups:
            ends_us = [int(month_us(time_us[0], later)) for later in (0, 1)]
            days = (np.datetime64(us, "us").item() for us in ends_us)
            cursor.execute(
                "CREATE TABLE IF NOT EXISTS readings_block_{:%Y%m%d}_{:%Y%m%d} PARTITION OF readings_block "
                "FOR VALUES FROM ({}) TO ({})".format(*days, *ends_us)
            )
            block = pack(ReadingColumns(np.array(time_us), np.array(values), np.full(len(values), import_id * IMPORT)))
            cursor.execute(INSERT, [sensor_id, -import_id, time_us[0], time_us[-1], len(values), block])


class Migration(migrations.Migration):
    dependencies = [
        ("readings", "0004_blocks"),
    ]

    operations = [
        migrations.RunPython(move_into_blocks),
        migrations.DeleteModel(name="CoveredReading"),
    ]
