"""`beltsite up`: set up a site and run all of it in the foreground."""

import argparse
import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

import beltsite
from apps.common.engine.errors import InputError
from beltsite.datadir import DataDir, is_free
from beltsite.launcher.environment import check_environment, check_external_broker
from beltsite.launcher.parts import PARTS, add_address_options
from beltsite.launcher.servers import running_servers
from beltsite.launcher.supervisor import Child, Supervisor

# -P keeps a folder named `apps` in the working directory from shadowing ours.
BELTSITE = [sys.executable, "-P", "-m", "beltsite"]
CHECKOUT = Path(beltsite.__file__).parents[1]
EVERYWHERE = ("0.0.0.0", "::")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("beltsite up", description="Set up a site and run all of it in the foreground.")
    parser.add_argument("--demo", action="store_true", help="run a simulated plant, in a data folder of its own")
    add_address_options(parser)
    options = parser.parse_args(arguments)
    data = DataDir.chosen(demo=options.demo)
    if os.access(data.restore_marker, os.F_OK):
        raise InputError(f"a restore into {data.path} did not finish; run `beltsite restore` again")
    check_environment()
    check_external_broker()
    os.environ["BELTSITE_DATA_DIR"] = str(data.path)
    if (CHECKOUT / "manage.py").exists():
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
    names = [*_names_of(options.host), os.environ.get("BELTSITE_ALLOWED_HOSTS")]
    os.environ["BELTSITE_ALLOWED_HOSTS"] = ",".join(filter(None, names))
    os.environ.setdefault("BELTSITE_LINK_URL", f"http://{names[0]}:{options.port}")
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # glibc otherwise keeps a heap for each thread
    with contextlib.suppress(KeyboardInterrupt), running_servers(data) as supervisor:
        if not is_free(options.host, options.port):
            raise InputError(f"cannot listen on {options.host} port {options.port}; choose another with --port")
        _run_site(supervisor, data, options.host, options.port, demo=options.demo)


def _run_site(supervisor: Supervisor, data: DataDir, host: str, port: int, *, demo: bool) -> None:
    if subprocess.call([*BELTSITE, "prepare", *(["--demo"] if demo else [])]):
        sys.exit(1)
    address = [f"--host={host}", f"--port={port}"]
    parts = {part: Child(part, [*BELTSITE, "serve", part, *(address if part == "web" else [])]) for part in PARTS}
    if demo:
        parts["simulator"] = Child("simulator", [*BELTSITE, "simulate"])
    local = "127.0.0.1" if host == "0.0.0.0" else "::1" if host == "::" else host
    supervisor.start(*parts.values())
    supervisor.wait_until(lambda: _healthy(local, port), "the site")
    url = os.environ.get("BELTSITE_PUBLIC_URL") or f"http://{_bracketed(local)}:{port}/"
    print(f"Beltsite is ready at {url}\nIts data is in {data.path}. Ctrl-C stops it.", flush=True)
    while True:
        supervisor.revive()
        time.sleep(0.25)


def _healthy(host: str, port: int) -> bool:
    """Whether every part is at work. A full disk is no reason to keep the address from the user."""
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            answer = connection.getresponse()
            return answer.status == 200 and json.load(answer)["faults"].keys() <= {"storage"}
        except (OSError, http.client.HTTPException):
            return False


def _names_of(host: str) -> list[str]:
    """The names by which browsers may reach a server that listens on `host`."""
    if host not in EVERYWHERE:
        return [_bracketed(host)]
    found = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    addresses = [entry.address for entry in found if entry.family in (socket.AF_INET, socket.AF_INET6)]
    return [socket.gethostname(), *map(_bracketed, addresses)]


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
