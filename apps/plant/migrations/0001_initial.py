import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import apps.plant.models.site


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name="Conveyor",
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
                    "asset_number",
                    models.CharField(blank=True, help_text="Its number in your maintenance system.", max_length=120),
                ),
                (
                    "length_m",
                    models.FloatField(
                        help_text="From the tail, where it is fed, to the head.", verbose_name="length (m)"
                    ),
                ),
                (
                    "loop_length_m",
                    models.FloatField(
                        blank=True,
                        help_text="The whole belt, out and back. Found from the data if empty.",
                        null=True,
                        verbose_name="belt loop (m)",
                    ),
                ),
                ("belt_width_mm", models.FloatField(verbose_name="belt width (mm)")),
                (
                    "belt_mass_kg_m",
                    models.FloatField(help_text="Of one metre of empty belt.", verbose_name="belt mass (kg/m)"),
                ),
                ("speed_mps", models.FloatField(verbose_name="rated speed (m/s)")),
                (
                    "capacity_tph",
                    models.FloatField(
                        help_text="At rated speed. More than this is an overload.", verbose_name="capacity (t/h)"
                    ),
                ),
                (
                    "bulk_density_t_m3",
                    models.FloatField(help_text="Of the loose material.", verbose_name="bulk density (t/m³)"),
                ),
                (
                    "surcharge_deg",
                    models.FloatField(
                        default=20,
                        help_text="The slope at which the material rests on a moving belt.",
                        verbose_name="surcharge angle (°)",
                    ),
                ),
            ],
            options={
                "ordering": ["code"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("length_m__gt", 0), ("length_m__lte", 10000000.0)),
                        name="conveyor_length_m_positive",
                        violation_error_message="length_m must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("loop_length_m__gt", 0), ("loop_length_m__lte", 10000000.0)),
                        name="conveyor_loop_length_m_positive",
                        violation_error_message="loop_length_m must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("belt_width_mm__gt", 0), ("belt_width_mm__lte", 10000000.0)),
                        name="conveyor_belt_width_mm_positive",
                        violation_error_message="belt_width_mm must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("belt_mass_kg_m__gt", 0), ("belt_mass_kg_m__lte", 10000000.0)),
                        name="conveyor_belt_mass_kg_m_positive",
                        violation_error_message="belt_mass_kg_m must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("speed_mps__gt", 0), ("speed_mps__lte", 10000000.0)),
                        name="conveyor_speed_mps_positive",
                        violation_error_message="speed_mps must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("capacity_tph__gt", 0), ("capacity_tph__lte", 10000000.0)),
                        name="conveyor_capacity_tph_positive",
                        violation_error_message="capacity_tph must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("bulk_density_t_m3__gt", 0), ("bulk_density_t_m3__lte", 10000000.0)),
                        name="conveyor_bulk_density_t_m3_positive",
                        violation_error_message="bulk_density_t_m3 must be above 0, and at most 10,000,000.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("surcharge_deg__range", (0, 60))),
                        name="conveyor_surcharge_deg_in_range",
                        violation_error_message="surcharge_deg must be from 0 to 60.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("loop_length_m__gte", models.F("length_m"))),
                        name="loop_is_longer_than_conveyor",
                        violation_error_message="The belt loop runs out and back, so it cannot be shorter than the conveyor.",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalConveyor",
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
                    "asset_number",
                    models.CharField(blank=True, help_text="Its number in your maintenance system.", max_length=120),
                ),
                (
                    "length_m",
                    models.FloatField(
                        help_text="From the tail, where it is fed, to the head.", verbose_name="length (m)"
                    ),
                ),
                (
                    "loop_length_m",
                    models.FloatField(
                        blank=True,
                        help_text="The whole belt, out and back. Found from the data if empty.",
                        null=True,
                        verbose_name="belt loop (m)",
                    ),
                ),
                ("belt_width_mm", models.FloatField(verbose_name="belt width (mm)")),
                (
                    "belt_mass_kg_m",
                    models.FloatField(help_text="Of one metre of empty belt.", verbose_name="belt mass (kg/m)"),
                ),
                ("speed_mps", models.FloatField(verbose_name="rated speed (m/s)")),
                (
                    "capacity_tph",
                    models.FloatField(
                        help_text="At rated speed. More than this is an overload.", verbose_name="capacity (t/h)"
                    ),
                ),
                (
                    "bulk_density_t_m3",
                    models.FloatField(help_text="Of the loose material.", verbose_name="bulk density (t/m³)"),
                ),
                (
                    "surcharge_deg",
                    models.FloatField(
                        default=20,
                        help_text="The slope at which the material rests on a moving belt.",
                        verbose_name="surcharge angle (°)",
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
                "verbose_name": "historical conveyor",
                "verbose_name_plural": "historical conveyors",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSection",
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
                    "asset_number",
                    models.CharField(blank=True, help_text="Its number in your maintenance system.", max_length=120),
                ),
                ("position_m", models.FloatField(help_text="Counted from the tail.", verbose_name="position (m)")),
                (
                    "turns",
                    models.CharField(
                        choices=[("straight", "Straight"), ("left", "Left"), ("right", "Right")],
                        default="straight",
                        help_text="Looking in the direction of travel.",
                        max_length=8,
                    ),
                ),
                (
                    "radius_m",
                    models.FloatField(
                        blank=True, help_text="Empty on a straight section.", null=True, verbose_name="curve radius (m)"
                    ),
                ),
                (
                    "tension_kn",
                    models.FloatField(
                        blank=True,
                        help_text="Here, while running. An estimate is enough for advice.",
                        null=True,
                        verbose_name="belt tension (kN)",
                    ),
                ),
                ("idler_spacing_m", models.FloatField(default=1.2, verbose_name="idler spacing (m)")),
                ("centre_roll_mm", models.FloatField(blank=True, null=True, verbose_name="centre roll length (mm)")),
                ("wing_roll_mm", models.FloatField(blank=True, null=True, verbose_name="wing roll length (mm)")),
                ("idler_diameter_mm", models.FloatField(blank=True, null=True, verbose_name="idler diameter (mm)")),
                ("friction", models.FloatField(default=0.25, help_text="Sideways, between belt and roll.")),
                (
                    "elevations_deg",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(
                            validators=[
                                django.core.validators.MinValueValidator(-20),
                                django.core.validators.MaxValueValidator(20),
                            ]
                        ),
                        blank=True,
                        default=list,
                        help_text="Those that the frame can be set to, such as 1,2,3,4. Advice names only these.",
                        size=81,
                        verbose_name="elevations (°)",
                    ),
                ),
                (
                    "troughs_deg",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(
                            validators=[
                                django.core.validators.MinValueValidator(0),
                                django.core.validators.MaxValueValidator(70),
                            ]
                        ),
                        blank=True,
                        default=list,
                        help_text="Those that the frame can be set to, such as 35,45.",
                        size=20,
                        verbose_name="troughs (°)",
                    ),
                ),
                (
                    "limit_left_mm",
                    models.FloatField(
                        blank=True, help_text="5% of belt width if empty.", null=True, verbose_name="left limit (mm)"
                    ),
                ),
                (
                    "limit_right_mm",
                    models.FloatField(
                        blank=True, help_text="5% of belt width if empty.", null=True, verbose_name="right limit (mm)"
                    ),
                ),
                (
                    "horizon_s",
                    models.PositiveSmallIntegerField(
                        default=30, help_text="From 5 to 300.", verbose_name="forecast horizon (s)"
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
                    "conveyor",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.conveyor",
                    ),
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
                "verbose_name": "historical section",
                "verbose_name_plural": "historical sections",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSite",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("name", models.CharField(default="Site", max_length=120)),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC", help_text="Pages and reports show times in this zone.", max_length=64
                    ),
                ),
                (
                    "shift_starts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TimeField(),
                        default=apps.plant.models.site.day_and_night,
                        help_text="When each shift starts, such as 06:00,18:00.",
                        size=None,
                    ),
                ),
                (
                    "escalate_after_min",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="An alarm that nobody acknowledges for this long is escalated.",
                        verbose_name="escalate after (min)",
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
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
                "verbose_name": "historical site",
                "verbose_name_plural": "historical site",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalTransfer",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "share",
                    models.FloatField(default=1, help_text="Of this conveyor's outflow. Its shares must add up to 1."),
                ),
                (
                    "capacity_tph",
                    models.FloatField(
                        blank=True,
                        help_text="Only if the chute takes less than the belt below it.",
                        null=True,
                        verbose_name="capacity (t/h)",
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
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.conveyor",
                        verbose_name="from",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.conveyor",
                        verbose_name="to",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical transfer",
                "verbose_name_plural": "historical transfers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Section",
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
                    "asset_number",
                    models.CharField(blank=True, help_text="Its number in your maintenance system.", max_length=120),
                ),
                ("position_m", models.FloatField(help_text="Counted from the tail.", verbose_name="position (m)")),
                (
                    "turns",
                    models.CharField(
                        choices=[("straight", "Straight"), ("left", "Left"), ("right", "Right")],
                        default="straight",
                        help_text="Looking in the direction of travel.",
                        max_length=8,
                    ),
                ),
                (
                    "radius_m",
                    models.FloatField(
                        blank=True, help_text="Empty on a straight section.", null=True, verbose_name="curve radius (m)"
                    ),
                ),
                (
                    "tension_kn",
                    models.FloatField(
                        blank=True,
                        help_text="Here, while running. An estimate is enough for advice.",
                        null=True,
                        verbose_name="belt tension (kN)",
                    ),
                ),
                ("idler_spacing_m", models.FloatField(default=1.2, verbose_name="idler spacing (m)")),
                ("centre_roll_mm", models.FloatField(blank=True, null=True, verbose_name="centre roll length (mm)")),
                ("wing_roll_mm", models.FloatField(blank=True, null=True, verbose_name="wing roll length (mm)")),
                ("idler_diameter_mm", models.FloatField(blank=True, null=True, verbose_name="idler diameter (mm)")),
                ("friction", models.FloatField(default=0.25, help_text="Sideways, between belt and roll.")),
                (
                    "elevations_deg",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(
                            validators=[
                                django.core.validators.MinValueValidator(-20),
                                django.core.validators.MaxValueValidator(20),
                            ]
                        ),
                        blank=True,
                        default=list,
                        help_text="Those that the frame can be set to, such as 1,2,3,4. Advice names only these.",
                        size=81,
                        verbose_name="elevations (°)",
                    ),
                ),
                (
                    "troughs_deg",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(
                            validators=[
                                django.core.validators.MinValueValidator(0),
                                django.core.validators.MaxValueValidator(70),
                            ]
                        ),
                        blank=True,
                        default=list,
                        help_text="Those that the frame can be set to, such as 35,45.",
                        size=20,
                        verbose_name="troughs (°)",
                    ),
                ),
                (
                    "limit_left_mm",
                    models.FloatField(
                        blank=True, help_text="5% of belt width if empty.", null=True, verbose_name="left limit (mm)"
                    ),
                ),
                (
                    "limit_right_mm",
                    models.FloatField(
                        blank=True, help_text="5% of belt width if empty.", null=True, verbose_name="right limit (mm)"
                    ),
                ),
                (
                    "horizon_s",
                    models.PositiveSmallIntegerField(
                        default=30, help_text="From 5 to 300.", verbose_name="forecast horizon (s)"
                    ),
                ),
                (
                    "conveyor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sections", to="plant.conveyor"
                    ),
                ),
            ],
            options={
                "ordering": ["position_m", "code"],
            },
        ),
        migrations.CreateModel(
            name="Range",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trough_deg", models.FloatField(verbose_name="trough (°)")),
                ("elevation_deg", models.FloatField(verbose_name="elevation (°)")),
                ("range_mm", models.FloatField(verbose_name="range (mm)")),
                (
                    "section",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ranges", to="plant.section"
                    ),
                ),
            ],
            options={
                "ordering": ["trough_deg", "elevation_deg"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalSensor",
            fields=[
                ("id", models.IntegerField(blank=True, db_index=True)),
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("deviation", "Deviation (mm, positive to the right)"),
                            ("speed", "Belt speed (m/s)"),
                            ("feed", "Feed at the tail (t/h)"),
                            ("outflow", "Belt scale at the head (t/h)"),
                        ],
                        default="deviation",
                        max_length=10,
                    ),
                ),
                (
                    "period_s",
                    models.FloatField(
                        default=1,
                        help_text="It counts as silent after three periods, and at least 10 s.",
                        verbose_name="sample period (s)",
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
                    "conveyor",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="For any other kind.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.conveyor",
                    ),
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
                        help_text="For a deviation sensor.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical sensor",
                "verbose_name_plural": "historical sensors",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalRange",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("trough_deg", models.FloatField(verbose_name="trough (°)")),
                ("elevation_deg", models.FloatField(verbose_name="elevation (°)")),
                ("range_mm", models.FloatField(verbose_name="range (mm)")),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical range",
                "verbose_name_plural": "historical ranges",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalFrameSetting",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "elevation_deg",
                    models.FloatField(
                        help_text="How far the inner side of the frame is raised.", verbose_name="elevation (°)"
                    ),
                ),
                (
                    "trough_deg",
                    models.FloatField(
                        default=35, help_text="Of the wing rolls against the centre roll.", verbose_name="trough (°)"
                    ),
                ),
                (
                    "tilt_deg",
                    models.FloatField(
                        default=0, help_text="Positive when the wings lean forward.", verbose_name="tilt (°)"
                    ),
                ),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("set_by", models.CharField(editable=False, max_length=150)),
                ("note", models.CharField(blank=True, max_length=500)),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical frame setting",
                "verbose_name_plural": "historical frame settings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="FrameSetting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "elevation_deg",
                    models.FloatField(
                        help_text="How far the inner side of the frame is raised.", verbose_name="elevation (°)"
                    ),
                ),
                (
                    "trough_deg",
                    models.FloatField(
                        default=35, help_text="Of the wing rolls against the centre roll.", verbose_name="trough (°)"
                    ),
                ),
                (
                    "tilt_deg",
                    models.FloatField(
                        default=0, help_text="Positive when the wings lean forward.", verbose_name="tilt (°)"
                    ),
                ),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("set_by", models.CharField(editable=False, max_length=150)),
                ("note", models.CharField(blank=True, max_length=500)),
                (
                    "section",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="frame_settings", to="plant.section"
                    ),
                ),
            ],
            options={
                "ordering": ["set_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Sensor",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("deviation", "Deviation (mm, positive to the right)"),
                            ("speed", "Belt speed (m/s)"),
                            ("feed", "Feed at the tail (t/h)"),
                            ("outflow", "Belt scale at the head (t/h)"),
                        ],
                        default="deviation",
                        max_length=10,
                    ),
                ),
                (
                    "period_s",
                    models.FloatField(
                        default=1,
                        help_text="It counts as silent after three periods, and at least 10 s.",
                        verbose_name="sample period (s)",
                    ),
                ),
                (
                    "conveyor",
                    models.ForeignKey(
                        blank=True,
                        help_text="For any other kind.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sensors",
                        to="plant.conveyor",
                    ),
                ),
                (
                    "section",
                    models.OneToOneField(
                        blank=True,
                        help_text="For a deviation sensor.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sensor",
                        to="plant.section",
                    ),
                ),
            ],
            options={
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(default="Site", max_length=120)),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC", help_text="Pages and reports show times in this zone.", max_length=64
                    ),
                ),
                (
                    "shift_starts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TimeField(),
                        default=apps.plant.models.site.day_and_night,
                        help_text="When each shift starts, such as 06:00,18:00.",
                        size=None,
                    ),
                ),
                (
                    "escalate_after_min",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="An alarm that nobody acknowledges for this long is escalated.",
                        verbose_name="escalate after (min)",
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "verbose_name_plural": "site",
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="only_one_site")],
            },
        ),
        migrations.CreateModel(
            name="Transfer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "share",
                    models.FloatField(default=1, help_text="Of this conveyor's outflow. Its shares must add up to 1."),
                ),
                (
                    "capacity_tph",
                    models.FloatField(
                        blank=True,
                        help_text="Only if the chute takes less than the belt below it.",
                        null=True,
                        verbose_name="capacity (t/h)",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="transfers_out",
                        to="plant.conveyor",
                        verbose_name="from",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transfers_in",
                        to="plant.conveyor",
                        verbose_name="to",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("radius_m__gt", 0), ("radius_m__lte", 10000000.0)),
                name="section_radius_m_positive",
                violation_error_message="radius_m must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("tension_kn__gt", 0), ("tension_kn__lte", 10000000.0)),
                name="section_tension_kn_positive",
                violation_error_message="tension_kn must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("centre_roll_mm__gt", 0), ("centre_roll_mm__lte", 10000000.0)),
                name="section_centre_roll_mm_positive",
                violation_error_message="centre_roll_mm must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("wing_roll_mm__gt", 0), ("wing_roll_mm__lte", 10000000.0)),
                name="section_wing_roll_mm_positive",
                violation_error_message="wing_roll_mm must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("idler_spacing_m__gt", 0), ("idler_spacing_m__lte", 10000000.0)),
                name="section_idler_spacing_m_positive",
                violation_error_message="idler_spacing_m must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("idler_diameter_mm__gt", 0), ("idler_diameter_mm__lte", 10000000.0)),
                name="section_idler_diameter_mm_positive",
                violation_error_message="idler_diameter_mm must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("limit_left_mm__gt", 0), ("limit_left_mm__lte", 10000000.0)),
                name="section_limit_left_mm_positive",
                violation_error_message="limit_left_mm must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("limit_right_mm__gt", 0), ("limit_right_mm__lte", 10000000.0)),
                name="section_limit_right_mm_positive",
                violation_error_message="limit_right_mm must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("position_m__range", (0, 10000000.0))),
                name="section_position_m_in_range",
                violation_error_message="position_m must be from 0 to 1e+07.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("friction__range", (0, 1))),
                name="section_friction_in_range",
                violation_error_message="friction must be from 0 to 1.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(("horizon_s__range", (5, 300))),
                name="section_horizon_s_in_range",
                violation_error_message="horizon_s must be from 5 to 300.",
            ),
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("radius_m__isnull", True), ("turns", "straight")),
                    models.Q(
                        ("centre_roll_mm__isnull", False),
                        ("radius_m__isnull", False),
                        ("tension_kn__isnull", False),
                        ("turns__in", ["left", "right"]),
                        ("wing_roll_mm__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="curve_is_described",
                violation_error_message="A curve needs a radius, a tension and both roll lengths. A straight section has no radius.",
            ),
        ),
        migrations.AddConstraint(
            model_name="range",
            constraint=models.UniqueConstraint(
                fields=("section", "trough_deg", "elevation_deg"), name="one_range_per_setting"
            ),
        ),
        migrations.AddConstraint(
            model_name="range",
            constraint=models.CheckConstraint(
                condition=models.Q(("elevation_deg__range", (-20, 20))),
                name="range_elevation_deg_in_range",
                violation_error_message="elevation_deg must be from -20 to 20.",
            ),
        ),
        migrations.AddConstraint(
            model_name="range",
            constraint=models.CheckConstraint(
                condition=models.Q(("trough_deg__range", (0, 70))),
                name="range_trough_deg_in_range",
                violation_error_message="trough_deg must be from 0 to 70.",
            ),
        ),
        migrations.AddConstraint(
            model_name="range",
            constraint=models.CheckConstraint(
                condition=models.Q(("range_mm__range", (0, 10000.0))),
                name="range_range_mm_in_range",
                violation_error_message="range_mm must be from 0 to 10000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="framesetting",
            constraint=models.CheckConstraint(
                condition=models.Q(("elevation_deg__range", (-20, 20))),
                name="frame_elevation_deg_in_range",
                violation_error_message="elevation_deg must be from -20 to 20.",
            ),
        ),
        migrations.AddConstraint(
            model_name="framesetting",
            constraint=models.CheckConstraint(
                condition=models.Q(("trough_deg__range", (0, 70))),
                name="frame_trough_deg_in_range",
                violation_error_message="trough_deg must be from 0 to 70.",
            ),
        ),
        migrations.AddConstraint(
            model_name="framesetting",
            constraint=models.CheckConstraint(
                condition=models.Q(("tilt_deg__range", (-10, 10))),
                name="frame_tilt_deg_in_range",
                violation_error_message="tilt_deg must be from -10 to 10.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sensor",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("conveyor__isnull", True), ("kind", "deviation"), ("section__isnull", False)),
                    models.Q(
                        ("conveyor__isnull", False),
                        ("kind__in", ["speed", "feed", "outflow"]),
                        ("section__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="sensor_has_its_place",
                violation_error_message="A deviation sensor belongs to a section, and any other to a conveyor.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sensor",
            constraint=models.UniqueConstraint(
                fields=("conveyor", "kind"),
                name="one_sensor_of_a_kind",
                violation_error_message="This conveyor already has a sensor of this kind.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sensor",
            constraint=models.CheckConstraint(
                condition=models.Q(("period_s__gt", 0), ("period_s__lte", 10000000.0)),
                name="sensor_period_s_positive",
                violation_error_message="period_s must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sensor",
            constraint=models.CheckConstraint(
                condition=models.Q(("period_s__range", (0, 86400))),
                name="sensor_period_s_in_range",
                violation_error_message="period_s must be from 0 to 86400.",
            ),
        ),
        migrations.AddConstraint(
            model_name="transfer",
            constraint=models.UniqueConstraint(fields=("source", "target"), name="one_transfer_per_pair"),
        ),
        migrations.AddConstraint(
            model_name="transfer",
            constraint=models.CheckConstraint(
                condition=models.Q(("source", models.F("target")), _negated=True),
                name="transfer_leads_elsewhere",
                violation_error_message="A conveyor cannot feed itself.",
            ),
        ),
        migrations.AddConstraint(
            model_name="transfer",
            constraint=models.CheckConstraint(
                condition=models.Q(("share__range", (0, 1))),
                name="transfer_share_in_range",
                violation_error_message="share must be from 0 to 1.",
            ),
        ),
        migrations.AddConstraint(
            model_name="transfer",
            constraint=models.CheckConstraint(
                condition=models.Q(("share__gt", 0), ("share__lte", 10000000.0)),
                name="transfer_share_positive",
                violation_error_message="share must be above 0, and at most 10,000,000.",
            ),
        ),
        migrations.AddConstraint(
            model_name="transfer",
            constraint=models.CheckConstraint(
                condition=models.Q(("capacity_tph__gt", 0), ("capacity_tph__lte", 10000000.0)),
                name="transfer_capacity_tph_positive",
                violation_error_message="capacity_tph must be above 0, and at most 10,000,000.",
            ),
        ),
    ]
