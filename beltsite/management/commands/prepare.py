import os
from typing import Any

from django.core.management import BaseCommand, CommandParser, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.accounts.first_admin import create_first_admin
from apps.common.engine.errors import InputError
from apps.jobs.locks import exclusively
from apps.monitoring.models.live import Pulse
from apps.plant.models import Conveyor, Site


class Command(BaseCommand):
    help = "Migrate the database, and create the first admin if there is none. `up` does this by itself."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="also create the simulated plant")

    def handle(self, *args: Any, demo: bool, **options: Any) -> None:
        with exclusively("prepare", wait=True):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                self.stderr.write("Setting up the database", str)
                call_command("migrate", verbosity=0, skip_checks=True)
            simulated = Site.current().simulated
            if simulated and not demo:
                raise InputError("this is the demo's data: add --demo, or set BELTSITE_DATA_DIR to another folder")
            if demo and not simulated and Conveyor.objects.exists():
                raise InputError("this is a real site's data: give the demo a BELTSITE_DATA_DIR of its own")
            if demo:
                call_command("seed_demo")
            if not os.environ.get("DATABASE_URL"):
                # After a quick restart, the last run's heartbeats would pass for those of parts that are still loading.
                Pulse.objects.all().delete()
            if password := create_first_admin():
                self.stdout.write(f"Sign in as admin. This is shown only once.\nPassword: {password}")
