from django.db import migrations

TABLES = ("conveyor", "section", "framesetting", "range", "transfer", "sensor")

FUNCTION = """
    CREATE FUNCTION plant_revise() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO plant_revision VALUES (1, gen_random_uuid()) ON CONFLICT (id) DO UPDATE SET token = excluded.token;
        RETURN NULL;
    END $$
"""
# Before the statement, so that writers queue on this one row first and cannot deadlock on the plant's own rows.
TRIGGER = "CREATE TRIGGER revise BEFORE INSERT OR UPDATE OR DELETE ON plant_{} EXECUTE FUNCTION plant_revise()"


class Migration(migrations.Migration):
    dependencies = [("plant", "0001_initial")]

    operations = [migrations.RunSQL([FUNCTION, *map(TRIGGER.format, TABLES)], "DROP FUNCTION plant_revise CASCADE")]
