"""`beltsite backup`: save a whole site, running or not, to one file.

The file is a ZIP with a manifest, the secret key, a PostgreSQL dump and the media folder.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path

from apps.common.engine.errors import InputError
from beltsite import __version__
from beltsite.datadir import DataDir
from beltsite.launcher.database import Database
from beltsite.launcher.environment import check_environment
from beltsite.launcher.servers import AlreadyRunning, running_servers

FORMAT = 1
MANIFEST = "beltsite-backup.json"
KEY = "secret-key"
DUMP = "database.dump"
MEDIA = "media/"


def write_manifest(archive: zipfile.ZipFile, made_at: datetime) -> None:
    archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "version": __version__, "made_at": made_at.isoformat()}))


def open_checked(path: Path) -> zipfile.ZipFile:
    """Reads the whole file once, so that a damaged backup is refused before anything is changed."""
    try:
        archive = zipfile.ZipFile(path)
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != FORMAT or _release(manifest["version"]) > _release(__version__):
            raise InputError(f"{path}: made by Beltsite {manifest['version']}; restore it with that version or later")
        if damaged := archive.testzip() or next(iter({KEY, DUMP} - set(archive.namelist())), None):
            raise InputError(f"{path}: {damaged} is damaged or missing; use another backup")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a Beltsite backup, or one that was cut short") from error
    return archive


def _release(version: str) -> list[int]:
    return [int(number) for number in version.split(".")[:2]]


def main(arguments: list[str]) -> None:
    description = "Save the database, trained models, pictures and keys to one file, and print its name."
    parser = argparse.ArgumentParser("beltsite backup", description=description)
    parser.add_argument("file", help="a new file, or a folder in which to make one named after the time")
    name: str = parser.parse_args(arguments).file
    if not (target := Path(name)).is_dir() and not target.suffix:
        # A share that is not mounted must not become a file on the disk that it should protect.
        raise InputError(f"there is no folder {name}; make it, or give a file's name such as site.zip")
    check_environment()
    data, made_at = DataDir.chosen(), datetime.now(UTC)
    if not (key := data.secret_key()) or not data.database_url():
        raise InputError(f"{data.path} holds no site that you may read; set BELTSITE_DATA_DIR to a site's folder")
    try:
        if target.is_dir():
            target /= f"beltsite-{made_at:%Y%m%dT%H%M%SZ}.zip"
        if target.exists():
            raise InputError(f"{target} exists already; choose a new name, or give a folder")
        if target.resolve().is_relative_to(data.media):
            raise InputError(f"{target} is inside the folder that it would hold; choose another place")
        with contextlib.ExitStack() as stack:
            if not os.environ.get("DATABASE_URL"):
                with contextlib.suppress(AlreadyRunning):
                    stack.enter_context(running_servers(data))
            _write(target, data, key, made_at)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from error
    print(target)
    print(
        f"Saved {target.stat().st_size / 1e6:,.1f} MB. It holds the site's keys, so keep it private.", file=sys.stderr
    )


def _write(target: Path, data: DataDir, key: str, made_at: datetime) -> None:
    database = Database(data)
    if database.is_empty():
        raise InputError(f"the database of the site in {data.path} is empty")
    # Made under another name, so that a file with this one is always whole.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unfinished-") as folder:
        draft = Path(folder) / target.name
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as backup:
                write_manifest(backup, made_at)
                backup.writestr(KEY, key)
                # Before and after the snapshot: it may point to a file that is deleted later, or was added just before.
                _add_new_media(backup, data.media)
                with backup.open(DUMP, "w", force_zip64=True) as dump:
                    database.dump(dump)
                _add_new_media(backup, data.media)
            os.fsync(file.fileno())
        draft.rename(target)


def _add_new_media(backup: zipfile.ZipFile, media: Path) -> None:
    added = set(backup.namelist())
    for folder, _, names in os.walk(media, onerror=_unless_gone, followlinks=True):
        for path in (Path(folder, name) for name in sorted(names)):
            if (member := MEDIA + path.relative_to(media).as_posix()) not in added:
                try:
                    backup.write(path, member)
                except (FileNotFoundError, PermissionError) as error:
                    _unless_gone(error)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise InputError(f"{error.filename}: {error.strerror}") from error
