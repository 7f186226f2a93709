"""A throw-away site for the benchmarks of storage, with a way into its database."""

import tempfile
from contextlib import contextmanager, suppress

import psutil
import psycopg

from beltsite.datadir import DataDir
from tests import plants
from tests.running_site import RunningSite


@contextmanager
def stored_site(conveyors):
    """Yields the site, a connection and the sensors' ids by code. Conveyor Bn has Bn-deviation, -speed and -feed."""
    with tempfile.TemporaryDirectory() as folder, RunningSite(folder) as site:
        site.load(plants.joined(*(plants.curve_plant(f"B{number}") for number in range(conveyors))))
        with psycopg.connect(DataDir(site.data_dir).addresses().database_url, autocommit=True) as database:
            yield site, database, dict(database.execute("SELECT code, id FROM plant_sensor ORDER BY id").fetchall())


def processor_s(site, *parts):
    """Processor time of these parts of the site, which other work on the machine does not inflate."""
    total = 0.0
    for parent in (psutil.Process(site.pid(part)) for part in parts):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total
