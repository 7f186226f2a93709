"""A site's private PostgreSQL and Valkey."""

import contextlib
import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from apps.common.engine.errors import InputError
from beltsite.datadir import Addresses, DataDir, is_listening, write_private
from beltsite.launcher.programs import server_programs
from beltsite.launcher.supervisor import Child, Supervisor

POSTGRES_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "max_connections": "400",
    "work_mem": "16MB",
    "max_wal_size": "2GB",
    "io_method": "sync",
    "jit": "off",
    "log_min_messages": "fatal",
    "log_checkpoints": "off",
    "timezone": "UTC",
}


class AlreadyRunning(InputError):
    """Another process is in charge of the data folder."""


@contextlib.contextmanager
def running_servers(data: DataDir) -> Iterator[Supervisor]:
    """Take charge of a data folder, with its private servers running. A signal to stop is a KeyboardInterrupt."""
    data.create()
    try:
        lock = (data.path / "up.lock").open("w")
    except OSError as error:
        raise data.unusable(error) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise AlreadyRunning(f"the site in {data.path} is already running") from error
        # Under nohup, a closed terminal must stay harmless.
        hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
        stops = [signal.SIGINT, signal.SIGTERM, *hang_up]
        handlers = {number: signal.signal(number, signal.default_int_handler) for number in stops}
        supervisor = Supervisor(data.path / "processes.json")
        try:
            supervisor.end_leftovers()
            start_servers(supervisor, data)
            yield supervisor
        finally:
            # A second Ctrl-C must not leave half of the children running.
            for number in stops:
                signal.signal(number, signal.SIG_IGN)
            supervisor.stop()
            for number, handler in handlers.items():
                signal.signal(number, handler)


def start_servers(supervisor: Supervisor, data: DataDir) -> None:
    """Start whichever of the two servers the environment does not supply, and wait until they answer."""
    own_postgres, own_valkey = not os.environ.get("DATABASE_URL"), not os.environ.get("REDIS_URL")
    if not (own_postgres or own_valkey):
        return
    programs, addresses = server_programs(data), data.choose_addresses()
    if own_valkey:
        supervisor.start(_valkey(programs, data, addresses))
        supervisor.wait_until(lambda: is_listening("127.0.0.1", addresses.valkey_port), "Valkey")
    if own_postgres:
        supervisor.start(_postgres(programs, data, addresses))
        supervisor.wait_until(lambda: _postgres_is_ready(data), "PostgreSQL")


def _postgres_is_ready(data: DataDir) -> bool:
    """Reads the status where pg_ctl does. Connecting too early would have the server log a fatal error."""
    try:
        return (data.path / "postgres" / "cluster" / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False


def _valkey(programs: Path, data: DataDir, addresses: Addresses) -> Child:
    # Nothing is saved to disk: PostgreSQL holds the truth, and Valkey only carries wake-ups and pushes.
    config = data.path / "valkey.conf"
    write_private(config, f'bind 127.0.0.1\nport {addresses.valkey_port}\nrequirepass {addresses.password}\nsave ""\n')
    command: list[str | Path] = [programs / "valkey-server", config, "--loglevel", "nothing"]
    return Child("valkey", command, options={"cwd": data.path})


def _postgres(programs: Path, data: DataDir, addresses: Addresses) -> Child:
    folder = data.path / "postgres"
    folder.mkdir(mode=0o700, exist_ok=True)
    seen_as, options = _unprivileged(folder)
    if not (folder / "cluster").exists():
        _create_cluster(programs, folder, seen_as, addresses.password, options)
    settings = {**POSTGRES_SETTINGS, "port": addresses.postgres_port}
    command: list[str | Path] = [
        programs / "postgres",
        "-D",
        seen_as / "cluster",
        *(f"--{k}={v}" for k, v in settings.items()),
    ]
    return Child(
        "postgres",
        command,
        stop_signal=signal.SIGINT,
        orphan_signal=signal.SIGINT,
        grace_s=60,
        before_start=partial(_clear_cluster, folder / "cluster"),
        options=options,
    )


def _clear_cluster(cluster: Path) -> None:
    """A backend that outlives its killed server holds the shared memory, and no new server starts while it does."""
    pid_file = cluster / "postmaster.pid"
    if pid_file.exists():
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.name() == "postgres" and process.cwd() == str(cluster.resolve()):
                    process.kill()
        # The data folder's lock is ours, so the pid in this file is stale, and perhaps reused.
        pid_file.unlink(missing_ok=True)


def _unprivileged(folder: Path) -> tuple[Path, dict[str, Any]]:
    """PostgreSQL refuses to run as root. Gives its folder's path as it will see it, and the options for Popen."""
    if os.geteuid() != 0:
        return folder, {}
    users = {user.pw_name: user for user in pwd.getpwall()}
    owner = folder.stat().st_uid
    user = pwd.getpwuid(owner) if owner else users.get("beltsite") or users.get("postgres") or users["nobody"]
    if not owner:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    options: dict[str, Any] = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": "/"}
    if sys.platform != "linux":
        return folder, options
    # An inherited descriptor reaches the folder even below one that is closed to that user, such as root's home.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    return Path(f"/proc/self/fd/{descriptor}"), {**options, "pass_fds": [descriptor]}


def _create_cluster(programs: Path, folder: Path, seen_as: Path, password: str, options: dict[str, Any]) -> None:
    # Built under another name, so that an interrupted first start leaves no half-made cluster.
    shutil.rmtree(folder / "draft", ignore_errors=True)
    write_private(folder / "password", password)
    os.chown(folder / "password", folder.stat().st_uid, -1)
    command: list[str | Path] = [
        *(programs / "initdb", "--pgdata", seen_as / "draft", "--pwfile", seen_as / "password"),
        *("--username=beltsite", "--auth=scram-sha-256", "--encoding=UTF8"),
        *("--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
    ]
    try:
        result = subprocess.run(command, capture_output=True, text=True, **options)
    except PermissionError as error:
        raise InputError(
            f"{programs}: PostgreSQL's user may not run programs there; set BELTSITE_PROGRAMS_DIR to an open folder"
        ) from error
    finally:
        (folder / "password").unlink()
    if result.returncode:
        raise InputError(f"{folder}: PostgreSQL could not be set up: {' '.join(result.stderr.split())}")
    (folder / "draft").rename(folder / "cluster")
