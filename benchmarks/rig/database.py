"""Django in this process, on servers of its own, for benchmarks that need no running site."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command

from beltsite.datadir import DataDir
from beltsite.launcher.servers import start_servers
from beltsite.launcher.supervisor import Supervisor


@contextmanager
def empty_database() -> Iterator[None]:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    data = DataDir.chosen()
    supervisor = Supervisor(data.path / "processes.json")
    try:
        start_servers(supervisor, data)
        call_command("migrate", verbosity=0)
        yield
    finally:
        supervisor.stop()
